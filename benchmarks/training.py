"""An epoch of HADE on FriendsPersona, beside the paper's padded pass: `python -m benchmarks.training`."""

import time
from argparse import ArgumentParser

import numpy as np
import torch

from benchmarks.padded_hade import PaddedHade
from mien.model.bundle import Array
from mien.settings import Settings
from trainer.experiments.loading import FRIENDS, load_dataset
from trainer.features.nrc_vad import token_vad
from trainer.models.descent import Network, new_optimizer, train_epoch
from trainer.models.encoder import Encoder, sent
from trainer.models.hardware import describe_hardware, mixed_precision
from trainer.models.transformer import Inputs, Transformer, Variant
from trainer.models.views import each_turn
from trainer.models.workbench import BERT

BATCH = 16


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--padded-steps", type=int, default=2, help="all have the same shape, so few suffice")
    Settings.add_flags(parser, "data")
    args = parser.parse_args()
    data = Settings.load(data=args.data).data
    dataset, encoder = load_dataset(FRIENDS, data), Encoder(BERT)
    inputs, rows = Inputs(encoder, list(dataset.examples), each_turn), np.arange(len(dataset.examples))
    inputs.cache_states()
    ours = Transformer(inputs, Variant(each_turn, "task"), token_vad(encoder.tokenizer.get_vocab(), data))
    ours.to(encoder.lower.device)

    def epoch_seconds(network: Network, timed: Array) -> float:
        optimizer, start = new_optimizer(network, 1e-4), time.perf_counter()
        train_epoch(network, optimizer, timed, dataset.labels[timed], BATCH, epoch=1)
        next(network.parameters()).sum().item()  # waits for a GPU
        return (time.perf_counter() - start) * len(rows) / len(timed)

    fast, padded, first = epoch_seconds(ours, rows), PaddedHade(ours), rows[:BATCH]
    with torch.no_grad(), mixed_precision():  # this also warms the padded pass up
        losses = [net.eval().loss(first, sent(dataset.labels[first]).float(), 1) for net in (ours, padded)]
    slow = epoch_seconds(padded, rows[: BATCH * args.padded_steps])
    print(f"{describe_hardware()}, {torch.get_num_threads()} threads; an epoch is {len(rows)} dialogs")
    print(f"cached: {fast:7.1f} s an epoch, loss {losses[0]:.4f}")
    print(f"padded: {slow:7.1f} s an epoch, loss {losses[1]:.4f}, timed on {args.padded_steps} steps")
    print(f"{slow / fast:.0f} times as fast")


if __name__ == "__main__":
    main()
