"""Recordings with ratings: the SSPNet corpus, or a manifest of your own."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mien import TRAITS, MienError
from mien.errors import AudioError
from mien.model.bundle import Array
from mien.tables import cell_id, read_table
from mien.voice.decoding import Samples, decode_file
from trainer.corpora.rated_turns import read_rows, recording_of, speaker_of, speakers_labels
from trainer.sources import corpus_file

SSPNET = "sspnet-spc"


@dataclass(frozen=True)
class Recording:
    path: Path
    speaker: str
    #: On any scale on which higher is more, and NaN where unknown.
    ratings: tuple[float, ...]
    #: The corpus's own classes, if it has any.
    high: tuple[bool, ...] | None = None
    #: 1 for a woman, -1 for a man, and 0 where it is not known.
    sex: int = 0

    def samples(self) -> Samples:
        return read_samples(self.path)


def read_samples(path: Path) -> Samples:
    try:
        return decode_file(path.read_bytes())
    except AudioError as error:
        raise MienError(f"{path}: {error}.") from None


def load_recordings(corpus: str, data: str | None) -> list[Recording]:
    if corpus == SSPNET:
        return _sspnet(corpus_file(data, SSPNET, "labels.csv"))
    if not Path(corpus).is_file():
        raise MienError(f"{corpus} is neither {SSPNET} nor a file of rated turns.")
    rows = read_rows(Path(corpus))
    recordings = [
        Recording(recording_of(row), speaker_of(row), tuple(labels.tolist()), sex=_sex(row["sex"]))
        for row, labels in zip(rows, speakers_labels(rows), strict=True)
        if row["audio_path"] and not np.isnan(labels).all()
    ]
    if not recordings:
        raise MienError(f"No rated speaker in {corpus} has an `audio_path`.")
    return recordings


def classes(recordings: list[Recording]) -> Array:
    """1 or 0 on each trait, as the corpus says or else for being above the mean, and NaN where unrated."""
    ratings = np.ma.masked_invalid([recording.ratings for recording in recordings])
    above = (ratings > ratings.mean(axis=0)).astype(float).filled(np.nan)
    return np.array([recording.high or own for recording, own in zip(recordings, above, strict=True)], float)


def _sspnet(labels: Path) -> list[Recording]:
    columns = [f"{trait}_{kind}" for kind in ("mean", "high") for trait in TRAITS]
    return [
        Recording(
            labels.parent / "audio_opus" / f"{row['clip_id']}.opus",
            cell_id(row["speaker_id"]),
            tuple(row.number(f"{trait}_mean") for trait in TRAITS),
            tuple(bool(row.number(f"{trait}_high")) for trait in TRAITS),
            _sex(row["gender"]),
        )
        for row in read_table(labels, "clip_id", "speaker_id", "gender", *columns)
    ]


def _sex(cell: str) -> int:
    return {"f": 1, "w": 1, "m": -1}.get(cell[:1].lower(), 0)
