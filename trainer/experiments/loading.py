"""Each corpus in the form in which the experiments take it."""

from pathlib import Path

from mien.errors import MienError, needs_extra
from trainer.corpora import load_corpus, research, self_reports
from trainer.corpora.rated_turns import read_rated_turns
from trainer.examples import Example
from trainer.experiments.dataset import Dataset, as_classes
from trainer.sources import corpus_file

FRIENDS = "friendspersona"
_INVERTED = (
    "FriendsPersona's labels for O, C, E and A appear to be inverted: models fitted to them go against "
    "people's ratings in other corpora. "
)


def load_dataset(name: str, data: str | None, *, across_corpora: bool = False) -> Dataset:
    notes: tuple[str, ...] = ()
    if name == FRIENDS:
        examples = research.friendspersona(data, flipped=across_corpora)
        used = "They are flipped here." if across_corpora else "They are used as published, as in the paper."
        notes = (_INVERTED + used,)
    elif name == research.FIRST_IMPRESSIONS:
        examples = research.first_impressions_with_sound(data)
    elif name == "sspnet-spc":
        examples = _sspnet(data)
    elif name == research.MYPERSONALITY:
        examples = research.mypersonality(data)
    elif Path(name).name.lower() == research.MYPERSONALITY_FILE:
        name, examples = research.MYPERSONALITY, research.read_mypersonality(Path(name))
    elif name == "cxd":
        examples = read_rated_turns(corpus_file(data, "cxd", "manifest.csv"))
        notes = ("An and Levitan classify single turns, as Mien does if the manifest has no `conversation`.",)
    elif name in self_reports.SELF_REPORTED:
        examples = self_reports.per_person(load_corpus(name, data))
    else:
        examples = load_corpus(name, data)
    if not examples:
        raise MienError(f"{name} has no rated speakers.")
    return as_classes(name, examples, notes)


def _sspnet(data: str | None) -> list[Example]:
    with needs_extra("audio"):
        from trainer.voice.recordings import SSPNET, load_recordings

    return [
        Example(SSPNET, clip.path.stem, clip.speaker, clip.speaker, (), clip.high or (), [clip.path])
        for clip in load_recordings(SSPNET, data)
    ]
