"""Speakers with Big Five labels, by the name of their corpus."""

from collections.abc import Callable
from pathlib import Path

from mien.errors import MienError
from trainer.corpora import model_labelled, research, self_reports
from trainer.corpora.ipip import ipip
from trainer.corpora.rated_turns import read_rated_turns
from trainer.examples import Example

Loader = Callable[[str | None], list[Example]]

#: What the bundled model is trained on.
SHIPPABLE: dict[str, Loader] = {
    "written": model_labelled.written,
    "impressions": model_labelled.impressions,
    "sentences": model_labelled.sentences,
    "ipip": ipip,
    "persuasion-for-good": self_reports.persuasion_for_good,
    "casino": self_reports.casino,
}
CORPORA: dict[str, Loader] = {
    "personage": research.personage,
    "first-impressions-v2": research.first_impressions,
    "friendspersona": research.friendspersona,
    "essays": research.essays,
    **SHIPPABLE,
}


def load_corpus(name: str, data: str | None) -> list[Example]:
    """Load a corpus by name, or a file of rated turns by path."""
    if name in CORPORA:
        return CORPORA[name](data)
    if not Path(name).is_file():
        raise MienError(f"{name} is neither a file nor a known corpus ({', '.join(CORPORA)}).")
    return read_rated_turns(Path(name))
