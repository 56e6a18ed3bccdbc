"""Where the corpora are on disk, and who publishes them."""

from pathlib import Path

from mien.errors import MienError

PUBLISHERS = {
    "persuasion-for-good": "github.com/ohyj1002/persuasionforgood, data/FullData",
    "casino": "github.com/kushalchawla/CaSiNo, data/split",
    "friendspersona": "github.com/emorynlp/personality-detection, CSV",
    "emobank": "github.com/JULIELab/EmoBank, corpus",
    "vader": "github.com/cjhutto/vaderSentiment, vaderSentiment",
}


def corpus_file(data: str | None, corpus: str, name: str) -> Path:
    path = Path(data or "$MIEN_DATA") / corpus / name
    if not data or not path.is_file():
        unset = "" if data else "Set MIEN_DATA or --data to the folder for corpora. "
        raise MienError(f"{unset}Put {name} from {PUBLISHERS[corpus]} at {path}.")
    return path
