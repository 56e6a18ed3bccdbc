"""Audio files, manifests that point to them, and recordings too large for one record."""

import json
import sys

import numpy as np
import pytest

from mien import MienError, Turn
from mien.errors import AudioError
from mien.event_files import read_file
from mien.events import encode_event
from mien.recordings import with_recording
from mien.voice.decoding import RATE, decode
from tests.sounds import HISS, QUICK, saved, spoken


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "clips").mkdir()
    (tmp_path / "clips" / "Ana.WAV").write_bytes(saved(QUICK))
    (tmp_path / "secret.txt").write_text("not for Kafka")
    return tmp_path


def events(path, **names):
    return [row.event for row in read_file(str(path), **names)]


def test_a_recording_is_a_turn_of_the_speaker_named_or_of_its_own_name(folder):
    assert events(folder / "clips" / "Ana.WAV") == [spoken("Ana", QUICK)]
    assert events(folder / "clips" / "Ana.WAV", speaker="u", conversation="c") == [
        spoken("u", QUICK, conversation="c")
    ]
    with pytest.raises(MienError, match="--speaker"):
        events(folder / "secret.txt", speaker="u")


@pytest.mark.parametrize(
    "manifest",
    [
        "conversation,speaker,audio_path\nc,u,clips/Ana.WAV\n",
        "Calls\r\nSpeaker;Audio_Path;Conversation\r\nu; clips\\Ana.WAV;c\r\n;;\r\n",
        json.dumps({"conversation": "c", "speaker": "u", "audio_path": "clips/Ana.WAV", "text": None}),
    ],
)
def test_a_manifests_paths_start_from_its_own_folder(folder, manifest):
    (folder / "calls").write_text(manifest)
    assert events(folder / "calls") == [spoken("u", QUICK, conversation="c")]


@pytest.mark.parametrize(
    ("path", "cause"), [("gone.wav", "there is no file"), ("secret.txt", "not named as audio")]
)
def test_a_path_that_cannot_be_used_is_named_and_the_text_counts(folder, path, cause):
    (folder / "calls.csv").write_text(f"conversation,speaker,text,audio_path\nc,u,Hello,{path}\n")
    turn, error = events(folder / "calls.csv")
    assert turn == Turn("c", "u", "Hello")
    assert cause in str(error)


@pytest.mark.parametrize(
    "layout",
    [
        '{"conversation": "c", "speaker": "u", "text": "Hi", "audio": "%s"}',
        "conversation,speaker,text,audio\nc,u,Hi,%s",
    ],
)
def test_long_audio_written_into_a_file_is_split_too(folder, layout):
    (folder / "calls").write_text(layout % spoken("u", saved(QUICK, rate=48_000)).audio)
    text, part = events(folder / "calls")
    assert text == Turn("c", "u", "Hi")
    assert len(decode(part.audio)) == pytest.approx(len(QUICK), abs=2)


def test_even_noise_is_split_into_records_that_fit_and_lose_nothing():
    noise = np.tile(HISS, 12) / 1000
    text, *parts = with_recording(Turn("c", "u", "Hello", id="m" * 256), saved(noise, "FLOAT"))
    assert text == Turn("c", "u", "Hello", id="m" * 256)
    assert len({part.id for part in parts}) == len(parts) == 4
    assert all(len(encode_event(part)) < 1_000_000 and len(part.id) <= 256 for part in parts)
    joined = np.concatenate([decode(part.audio) for part in parts])
    assert len(joined) == 120 * RATE
    assert np.corrcoef(joined, noise)[0, 1] > 0.9999


def test_without_the_extra_the_text_is_kept_and_the_extra_is_named(monkeypatch):
    monkeypatch.delattr("mien.voice.decoding")
    monkeypatch.delitem(sys.modules, "mien.voice.decoding")
    monkeypatch.setitem(sys.modules, "av", None)
    turns = with_recording(Turn("c", "u", "Hello"), "A" * 2_000_000)
    assert next(turns) == Turn("c", "u", "Hello")
    with pytest.raises(AudioError, match="`audio` extra"):
        next(turns)
