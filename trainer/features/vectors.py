"""Word vectors: from a GloVe or word2vec file, or else from an encoder's embedding table."""

import gzip
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import IO

import numpy as np

from mien import MienError
from mien.model.bundle import Array
from trainer.pretrained import load_pretrained

Vectors = Mapping[str, Array]


def read_vectors(path: Path, wanted: Collection[str]) -> Vectors:
    """Only the `wanted` words are kept, so that a file of gigabytes needs little memory."""
    vectors: dict[str, Array] = {}
    suffixes = [suffix.lower() for suffix in path.suffixes]
    try:
        with gzip.open(path) if ".gz" in suffixes else path.open("rb") as file:
            for raw, values in _binary(file) if ".bin" in suffixes else _text(file):  # type: ignore[arg-type]
                word = raw.decode("utf-8-sig", "replace")
                # In a cased file, a capitalised form serves only where there is no lower-case one.
                if word in wanted or (word.lower() in wanted and word.lower() not in vectors):
                    vectors[word.lower()] = np.array(values, np.float32)
    except (ValueError, EOFError, gzip.BadGzipFile) as error:
        raise MienError(f"{path} is neither GloVe's nor word2vec's text, nor a .bin file: {error}") from None
    if not vectors:
        raise MienError(f"{path} has a vector for none of the corpus's words.")
    return vectors


def _text(file: IO[bytes]) -> Iterator[tuple[bytes, Sequence[bytes]]]:
    lines = (line for line in file if line.strip())
    first = next(lines, b"")
    has_header = len(first.split()) == 2  # word2vec's: the number of words, and their width
    width = int(first.split()[1]) if has_header else len(first.split()) - 1
    for line in lines if has_header else chain([first], lines):
        # From the right, since some of GloVe's words hold spaces.
        word, *values = line.rsplit(maxsplit=width)
        if len(values) != width:
            raise ValueError(f"{word[:20]!r} has {len(values)} numbers, and the first word has {width}")
        yield word, values


def _binary(file: IO[bytes]) -> Iterator[tuple[bytes, Array]]:
    count, width = map(int, file.readline().split())
    for _ in range(count):
        word = b"".join(iter(lambda: file.read(1).strip(b" "), b""))
        yield word.strip(), np.frombuffer(file.read(4 * width), "<f4", width)


def embedding_table(encoder: str, wanted: Collection[str]) -> Vectors:
    """A word is the mean of its tokens."""
    model, tokenizer = load_pretrained(encoder)
    table, words = model.get_input_embeddings().weight.detach().numpy(), sorted(wanted)
    pieces = tokenizer(words, add_special_tokens=False)["input_ids"] if words else []
    return {word: table[ids].mean(axis=0) for word, ids in zip(words, pieces, strict=True) if ids}


def width_of(vectors: Vectors) -> int:
    return len(next(iter(vectors.values())))


def mean_vectors(texts: Sequence[Sequence[str]], vectors: Vectors) -> Array:
    """NaN for a text with no known word."""
    means = np.full((len(texts), width_of(vectors)), np.nan, np.float32)
    for row, words in zip(means, texts, strict=True):
        if known := [vectors[word] for word in words if word in vectors]:
            row[:] = np.mean(known, axis=0)
    return means
