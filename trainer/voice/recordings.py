"""Recordings with ratings: the SSPNet corpus, or a manifest of your own."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mien import TRAITS, MienError
from mien.errors import AudioError
from mien.model.bundle import Array
from mien.tables import Row, cell_id, read_table
from mien.voice.decoding import Samples, decode_file
from trainer.sources import corpus_file

SSPNET = "sspnet-spc"


@dataclass(frozen=True)
class Recording:
    path: Path
    speaker: str
    #: On any scale on which higher is more.
    ratings: tuple[float, ...]
    #: The corpus's own classes, if it has any.
    high: tuple[bool, ...] | None = None
    #: 1 for a woman, -1 for a man, and 0 where it is not known.
    sex: int = 0

    def samples(self) -> Samples:
        try:
            return decode_file(self.path.read_bytes())
        except AudioError as error:
            raise MienError(f"{self.path}: {error}.") from None


def load_recordings(corpus: str, data: str | None) -> list[Recording]:
    if corpus == SSPNET:
        return _sspnet(corpus_file(data, SSPNET, "labels.csv"))
    if not Path(corpus).is_file():
        raise MienError(f"{corpus} is neither {SSPNET} nor a CSV file of rated recordings.")
    return [_own(row) for row in read_table(Path(corpus), "audio_path", "speaker", *TRAITS)]


def classes(recordings: list[Recording]) -> Array:
    """High or low on each trait: as the corpus says, or else above the mean."""
    ratings = np.array([recording.ratings for recording in recordings])
    above = ratings > ratings.mean(axis=0)
    return np.array([recording.high or own for recording, own in zip(recordings, above, strict=True)])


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


def _own(row: Row) -> Recording:
    path = row.path.parent / row["audio_path"]
    if not row["speaker"] or not path.is_file():
        cause = f"there is no file {path}" if row["speaker"] else "`speaker` is missing"
        raise MienError(f"{row.path}, line {row.line}: {cause}.")
    ratings = tuple(row.number(trait) for trait in TRAITS)
    return Recording(path, cell_id(row["speaker"]), ratings, sex=_sex(row["sex"]))


def _sex(cell: str) -> int:
    return {"f": 1, "w": 1, "m": -1}.get(cell[:1].lower(), 0)
