"""A voice bundle as it is served: whether the channel moves its scores, and whether it hears emotion."""

import base64
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from mien import TRAITS, Estimator, Turn
from mien.model.bundle import Array
from mien.tables import read_table
from mien.voice.decoding import RATE, Samples, decode_file
from trainer.evaluation.tables import Figure, Row, Table, means
from trainer.scoring import scores
from trainer.sources import corpus_file
from trainer.voice.channels import CHANNELS, CLIPPED, as_wav
from trainer.voice.recordings import SSPNET, load_recordings

_EMODB = "emodb-subset"
_RADIO_CLIPS = 80
_CHUNK_SECONDS = (0.02, 0.5)


def channels(estimator: Estimator, data: str | None) -> Table:
    """On clips that it trained on, as there are no others of their kind, and on clips that it never met."""
    radio = load_recordings(SSPNET, data)
    clips = [recording.samples() for recording in radio[:: len(radio) // _RADIO_CLIPS]]
    acted = [samples for _, samples in _emodb(data)]
    return channel_table(
        estimator, clips + acted, f"{len(clips)} clips of {SSPNET} and {len(acted)} of {_EMODB}"
    )


def channel_table(estimator: Estimator, clips: Sequence[Samples], about: str) -> Table:
    plain = _heard(estimator, [[as_wav(clip)] for clip in clips])

    def row(files: Sequence[Sequence[bytes]]) -> Row:
        moved = np.abs(_heard(estimator, files) - plain)
        largest = round(float(moved.max()), 4)
        return means(["mean"], moved.mean(axis=1, keepdims=True)) | {
            "largest": Figure(largest, largest, largest)
        }

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        rows = {
            name: row([[file] for file in pool.map(send, clips)])
            for name, send in (CHANNELS | CLIPPED).items()
        }
    met = all(rows[name]["mean"].value <= 0.03 and rows[name]["largest"].value <= 0.1 for name in CHANNELS)
    for seconds in _CHUNK_SECONDS:
        size = int(seconds * RATE)
        chunks = [[as_wav(clip[at : at + size]) for at in range(0, len(clip), size)] for clip in clips]
        rows[f"in chunks of {seconds} s"] = row(chunks)
    target = "0.03 on average and 0.1 at most, but for the clipped and the chunked"
    return Table(f"voice-channels: how far a score moves, over {about}", rows, target, met)


def emotions(estimator: Estimator, data: str | None) -> Table:
    acted, clips = zip(*_emodb(data), strict=True)
    heard, emotion = _heard(estimator, [[as_wav(clip)] for clip in clips]), np.array(acted)
    rows = {name: means(TRAITS, heard[emotion == name]) for name in sorted(set(acted))}
    sad = rows["sadness"]["extraversion"]
    return Table(
        f"voice-emotions: the mean scores of {len(clips)} acted sentences from {_EMODB}, each heard alone",
        rows,
        target="anger and happiness are more extraverted than sadness",
        met=all(rows[name]["extraversion"].low > sad.high for name in ("anger", "happiness")),
    )


def _emodb(data: str | None) -> list[tuple[str, Samples]]:
    labels = corpus_file(data, _EMODB, "labels.csv")
    rows = read_table(labels, "file", "emotion")
    return [(row["emotion"].lower(), decode_file((labels.parent / row["file"]).read_bytes())) for row in rows]


def _heard(estimator: Estimator, speakers: Sequence[Sequence[bytes]]) -> Array:
    """Each speaker's scores after their files."""
    turns = [
        Turn(str(speaker), str(speaker), audio=base64.b64encode(file).decode())
        for speaker, files in enumerate(speakers)
        for file in files
    ]
    return scores({estimate.speaker: estimate for estimate in estimator.score(turns)}.values())
