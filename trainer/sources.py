"""Where the corpora are on disk, and who publishes them."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mien.errors import MienError

OWN_DATA = Path(__file__).parent / "data"

PUBLISHERS = {
    "persuasion-for-good": "github.com/ohyj1002/persuasionforgood, data/FullData",
    "casino": "github.com/kushalchawla/CaSiNo, data/split",
    "emobank": "github.com/JULIELab/EmoBank, corpus",
    "vader": "github.com/cjhutto/vaderSentiment, vaderSentiment",
    "ipip": "github.com/google-deepmind/personality_in_llms, converted to CSV",
    "sgd": "github.com/google-research-datasets/dstc8-schema-guided-dialogue",
    "taskmaster-4": "github.com/google-research-datasets/Taskmaster",
    "friendspersona": "github.com/emorynlp/personality-detection, CSV",
    "personage": "Mairesse and Walker's PERSONAGE ratings",
    "first-impressions-v2": "ChaLearn LAP, converted to CSV",
    "sspnet-spc": "the SSPNet Speaker Personality Corpus, Mohammadi and Vinciarelli",
    "emodb-subset": "Emo-DB, Burkhardt et al. 2005",
    "essays": "github.com/SenticNet/personality-detection, with an `id` column and 0/1 labels",
}


class MissingSourceError(MienError):
    """A corpus or a pretrained model is not to be had here."""


def corpus_file(data: str | None, corpus: str, name: str) -> Path:
    path = Path(data or "$MIEN_DATA") / corpus / name
    if not data or not path.is_file():
        unset = "" if data else "Set MIEN_DATA or --data to the folder for corpora. "
        raise MissingSourceError(f"{unset}Put {name} from {PUBLISHERS[corpus]} at {path}.")
    return path


@contextmanager
def reading(path: Path) -> Iterator[Any]:
    """A JSON file's content, naming the file if the block finds it laid out otherwise than published."""
    try:
        yield json.loads(path.read_bytes())
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise MienError(f"{path} is not in its publisher's layout: {error!r}") from None
