"""Start a HADE from a bundle, or from a pretrained encoder cut down to the recipe's size."""

import json
from collections.abc import Sequence
from typing import Any

import msgspec
import transformers
from tokenizers import Tokenizer

from mien.errors import MienError
from mien.model.bundle import TOKENIZER_FILE, Bundle
from mien.model.config import EncoderConfig
from mien.model.cues import spell_emoji
from mien.model.hade import Hade
from mien.model.torch_backend import load_model
from trainer.recipes import Recipe
from trainer.sources import MissingSourceError

_WORDS = "embeddings.word_embeddings.weight"


def load_pretrained(name: str) -> tuple[Any, Any]:
    """A model and its tokenizer, from the Hugging Face hub or a folder."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        model = transformers.AutoModel.from_pretrained(name, dtype="float32")
        return model, transformers.AutoTokenizer.from_pretrained(name)
    except (OSError, ValueError) as error:
        raise MissingSourceError(f"Cannot load the encoder {name}: {error}") from error


def build_model(recipe: Recipe, texts: Sequence[str] = ()) -> tuple[Hade, Tokenizer]:
    """Where the vocabulary is cut, the tokens of `texts` are the last to go."""
    if recipe.start:
        bundle = Bundle(recipe.start)
        model = load_model(bundle)
        return _frozen_below(model, recipe.trained_layers), bundle.read(TOKENIZER_FILE, Tokenizer.from_file)
    source, wrapper = load_pretrained(recipe.encoder)
    tokenizer = wrapper.backend_tokenizer
    if source.config.model_type != "bert" or tokenizer.token_to_id("[CLS]") is None:
        raise MienError(f"{recipe.encoder} is not a BERT with BERT's tokenizer, as MiniLM and E5 are.")
    tokenizer.no_padding()
    tokenizer.no_truncation()

    weights, config = source.state_dict(), source.config.to_dict()
    if recipe.vocabulary and recipe.vocabulary < tokenizer.get_vocab_size():
        tokenizer, kept = _cut_vocabulary(tokenizer, recipe.vocabulary, texts)
        weights[_WORDS], config["vocab_size"] = weights[_WORDS][kept], len(kept)
    if recipe.layers:
        config["num_hidden_layers"] = min(recipe.layers, config["num_hidden_layers"])

    model = Hade(msgspec.convert(config, EncoderConfig), recipe.architecture)
    bert = model.utterance.bert
    bert.load_state_dict({name: weights[name] for name in bert.state_dict()})
    return _frozen_below(model, recipe.trained_layers), tokenizer


def _frozen_below(model: Hade, trained_layers: int) -> Hade:
    bert = model.utterance.bert
    for frozen in (bert.embeddings, *bert.encoder.layer[:-trained_layers]):
        frozen.requires_grad_(False)
    return model


def _cut_vocabulary(tokenizer: Tokenizer, size: int, texts: Sequence[str]) -> tuple[Tokenizer, list[int]]:
    """Return a smaller WordPiece tokenizer, and the old id of each of its tokens."""
    spec = json.loads(tokenizer.to_str())
    ids: dict[str, int] = spec["model"]["vocab"]
    special = {token["content"] for token in spec["added_tokens"]}
    used = {
        token for encoding in tokenizer.encode_batch([*map(spell_emoji, texts)]) for token in encoding.tokens
    }

    def priority(token: str) -> tuple[bool, bool, bool, int]:
        # Single characters let a dropped word be spelled out. BERT's ids rise with rarity.
        essential = token in special or len(token.removeprefix("##")) == 1
        return not essential, token not in used, token.startswith("[unused"), ids[token]

    kept = sorted(sorted(ids, key=priority)[:size], key=ids.__getitem__)
    spec["model"]["vocab"] = {token: new for new, token in enumerate(kept)}
    for token in spec["added_tokens"]:
        token["id"] = spec["model"]["vocab"][token["content"]]
    spec["post_processor"] = None  # it holds the old ids, and Mien adds [CLS] and [SEP] itself
    return Tokenizer.from_str(json.dumps(spec)), [ids[token] for token in kept]
