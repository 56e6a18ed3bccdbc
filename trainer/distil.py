"""Teach a smaller encoder to give a bundle's turn vectors. The dialog flow above it stays as it is."""

from collections.abc import Sequence
from pathlib import Path
from random import Random

import msgspec
import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import mse_loss

from mien.model.bundle import Bundle
from mien.model.export import refuse_to_overwrite
from mien.model.hade import Hade
from mien.model.runner import Runner
from mien.model.torch_backend import load_model
from trainer.cache import digest
from trainer.descent import descend
from trainer.fit import finish
from trainer.forward import encode_texts
from trainer.lessons import gather_texts
from trainer.models.hardware import device, mixed_precision
from trainer.norms import UNTAUGHT
from trainer.recipes import Student
from trainer.variations import Variations

# VAD readings differ from turn to turn by about a tenth, where vectors and traits differ by about one.
_AFFECT_WEIGHT = 30


def distil(
    teacher: str, student: Student, corpus_names: Sequence[str], data: str | None, out: Path, seed: int
) -> None:
    refuse_to_overwrite(out)
    bundle, runner = Bundle(teacher), Runner(teacher, "auto")
    texts, reference = gather_texts(corpus_names, data, with_emobank="emobank" in bundle.config.corpora)
    whole = load_model(bundle)
    variations = Variations(texts, runner.tokenizer, whole.utterance.bert.embeddings.word_embeddings.weight)
    model = shrunk(whole, student).to(device()).eval()  # no dropout: every step has new turns
    model.flow.requires_grad_(False)
    spreads = torch.tensor([norm.spread for norm in bundle.config.norms.values()], device=device())

    def traits(vectors: Tensor) -> Tensor:
        alone = torch.ones(len(vectors), 1, dtype=torch.bool, device=vectors.device)
        logits: Tensor = model.flow(vectors.unsqueeze(1), alone, alone)
        return logits / spreads

    def loss(step: int) -> Tensor:
        turns = variations.draw(student.turns_per_step, Random(f"{seed} {step}"))
        taught = runner.encode(turns)
        with mixed_precision():
            vectors, affect = encode_texts(model, runner.tokenizer, turns)
        vectors, affect = vectors.float(), affect.float()
        wanted = vectors.new_tensor(np.array([np.frombuffer(turn.vector, "<f2") for turn in taught]))
        return (
            mse_loss(vectors, wanted)
            + mse_loss(traits(vectors), traits(wanted))
            + mse_loss(affect, affect.new_tensor([turn.affect for turn in taught])) * _AFFECT_WEIGHT
        )

    checkpoint = out / f"checkpoint-{digest(bundle.config.digest, student, texts, seed)[:8]}.pt"
    out.mkdir(parents=True, exist_ok=True)
    descend(model, loss, student.steps, (student.rate, student.rate), checkpoint)
    untaught = [trait for trait, norm in bundle.config.norms.items() if norm == UNTAUGHT]
    finish(model, runner.tokenizer, out, [*bundle.config.corpora, *corpus_names], reference, untaught)
    checkpoint.unlink(missing_ok=True)


def shrunk(teacher: Hade, student: Student) -> Hade:
    """Evenly spaced layers of the teacher's, each with the feed-forward units whose weights are largest."""
    old = teacher.encoder_config
    layers, units = min(student.layers, old.num_hidden_layers), min(student.units, old.intermediate_size)
    config = msgspec.structs.replace(old, num_hidden_layers=layers, intermediate_size=units)
    model, weights = Hade(config, teacher.architecture), teacher.state_dict()
    for place in range(layers):
        layer = teacher.utterance.bert.encoder.layer[place * old.num_hidden_layers // layers].state_dict()
        inward, outward = layer["intermediate.dense.weight"], layer["output.dense.weight"]
        kept = (inward.norm(dim=1) * outward.norm(dim=0)).topk(units).indices
        layer["intermediate.dense.bias"] = layer["intermediate.dense.bias"][kept]
        layer["intermediate.dense.weight"], layer["output.dense.weight"] = inward[kept], outward[:, kept]
        weights |= {f"utterance.bert.encoder.layer.{place}.{name}": value for name, value in layer.items()}
    model.load_state_dict({name: weights[name] for name in model.state_dict()})
    return model
