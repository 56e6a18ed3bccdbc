"""The ways in which the HADE paper's models lay a dialog out for an encoder."""

from collections.abc import Callable, Iterable

from mien import MienError
from mien.model.config import Architecture
from trainer.examples import Chat, Example
from trainer.models.encoder import Encoder, Tokens

PAPER = Architecture()
View = Callable[[Encoder, Example], list[Tokens]]


def window(example: Example) -> Chat:
    """The paper's 20 turns. Of a longer dialog, the first such stretch with the most of the speaker's."""
    own = [speaker == example.speaker for speaker, _ in example.turns]
    starts = range(max(1, len(own) - PAPER.window + 1))
    start = max(starts, key=lambda start: sum(own[start : start + PAPER.window]))
    return example.turns[start : start + PAPER.window]


def named_turns(example: Example) -> list[str]:
    """For a model with no other way to know who is analysed: that is always speaker 0."""
    numbers, turns = {example.speaker: 0}, window(example)
    return [f"speaker{numbers.setdefault(speaker, len(numbers))}: {text}" for speaker, text in turns]


def each_turn(encoder: Encoder, example: Example) -> list[Tokens]:
    return [_joined(encoder, [turn], PAPER.max_tokens) for turn in _tokenized(encoder, example)]


def speaker_alone(encoder: Encoder, example: Example) -> list[Tokens]:
    [ids] = encoder.tokenize([" ".join(example.said)])
    return [_joined(encoder, [(ids, True)], encoder.longest)]


def marked_dialog(encoder: Encoder, example: Example) -> list[Tokens]:
    if encoder.config.type_vocab_size < 2:
        raise MienError("--model flow marks the speaker with segment embeddings, which this encoder lacks.")
    return [_joined(encoder, _tokenized(encoder, example), encoder.longest)._replace(marked=True)]


def named_dialog(encoder: Encoder, example: Example) -> list[Tokens]:
    own = [speaker == example.speaker for speaker, _ in window(example)]
    return [_joined(encoder, zip(encoder.tokenize(named_turns(example)), own, strict=True), encoder.longest)]


def _tokenized(encoder: Encoder, example: Example) -> list[tuple[list[int], bool]]:
    speakers, texts = zip(*window(example) or [(example.speaker, "")], strict=True)
    return list(zip(encoder.tokenize(texts), [name == example.speaker for name in speakers], strict=True))


def _joined(encoder: Encoder, turns: Iterable[tuple[list[int], bool]], longest: int) -> Tokens:
    """[CLS], then each turn with a [SEP] after it, cut off at `longest`."""
    start, end = encoder.tokenizer.cls_token_id, encoder.tokenizer.sep_token_id
    tokens = [(token, own) for ids, own in turns for token in (*ids, end)]
    if len(tokens) >= longest:
        tokens[longest - 2 :] = [(end, tokens[longest - 2][1])]
    ids, owns = zip((start, False), *tokens, strict=True)
    return Tokens(ids, owns)
