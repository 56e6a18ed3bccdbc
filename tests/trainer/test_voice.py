import json

import numpy as np
import pytest
from scipy.signal import resample_poly

from mien import TRAITS, Estimator
from mien.voice.bundle import DEFAULT_VOICE
from mien.voice.decoding import RATE
from tests.sounds import QUICK, SLOW, saved, spoken
from trainer.cli import main
from trainer.evaluation import MEASURES
from trainer.voice import checks
from trainer.voice.fit import VALIDATION_FILE
from trainer.voice.recordings import classes, load_recordings

HEADER = f"Speaker;Audio_Path;{';'.join(TRAITS)}\n"


def test_own_recordings_make_a_bundle_that_hears_what_was_rated_and_not_what_is_noise(
    tmp_path, capsys, monkeypatch
):
    monkeypatch.setattr("trainer.voice.views.CHANNEL_VIEWS", 3)
    rng, rows = np.random.default_rng(0), []
    for speaker in range(60):
        voice, start = (QUICK, SLOW)[speaker % 2], rng.integers(6 * RATE)
        sound = resample_poly(voice[start : start + 2 * RATE], rng.integers(18, 23), 20)
        (tmp_path / f"{speaker}.wav").write_bytes(saved(sound))
        ratings = rng.normal(size=5)
        ratings[0] += 4 * (speaker % 2)  # to these raters, the slow voice sounds open
        ratings[4], ratings[speaker % 4] = np.nan, np.nan if speaker < 8 else ratings[speaker % 4]  # unrated
        rows.append(f"{speaker};{speaker}.wav;{';'.join(map(str, ratings)).replace('.', ',')}\n")
    (manifest := tmp_path / "ratings.csv").write_text(HEADER + "".join(rows))
    out = tmp_path / "ours"
    assert main(["fit", "--model", "voice", "--corpus", str(manifest), "--out", str(out), "--json"]) == 0
    accuracy = json.loads(capsys.readouterr().out)["accuracy"]
    assert accuracy["target"] is None
    assert accuracy["rows"]["the MLP"]["openness"]["value"] > 0.85
    assert np.mean([accuracy["rows"]["the MLP"][trait]["value"] for trait in TRAITS[1:4]]) < 0.62
    assert accuracy["rows"]["the MLP"]["neuroticism"]["value"] is None
    assert "baseline" in accuracy["verdict"]

    estimator = Estimator(device="cpu", voice=True, voice_model=out)
    quick, slow = estimator.score([spoken("quick", QUICK), spoken("slow", SLOW)])
    assert quick.traits["openness"].score < 0.35 < 0.65 < slow.traits["openness"].score
    assert all(abs(e.traits[trait].score - 0.5) < 0.2 for e in (quick, slow) for trait in TRAITS[1:])
    assert "research" not in estimator.voice.config.terms


@pytest.mark.parametrize(
    ("row", "cause"),
    [("a;gone.wav;1;2;3;4;5", "line 2: there is no file"), ("a;a.wav;1;2;3;4;5", "There are 1 speakers")],
)
def test_a_manifest_that_cannot_be_trained_on_is_refused(tmp_path, capsys, row, cause):
    (tmp_path / "a.wav").touch()
    (manifest := tmp_path / "ratings.csv").write_text(HEADER + row)
    assert main(["fit", "--model", "voice", "--corpus", str(manifest), "--out", str(tmp_path / "out")]) == 1
    assert cause in capsys.readouterr().err


def test_sspnets_classes_go_with_its_ratings(shared_data):
    recordings = load_recordings("sspnet-spc", shared_data)
    assert (len(recordings), len({recording.speaker for recording in recordings})) == (640, 322)
    ratings, high = np.array([recording.ratings for recording in recordings]), classes(recordings)
    assert all(np.corrcoef(ratings[:, trait], high[:, trait])[0, 1] > 0.5 for trait in range(5))


def test_the_bundled_voice_model_meets_its_targets_on_real_voices(hearing, shared_data, monkeypatch):
    monkeypatch.setattr(checks, "_CHUNK_SECONDS", ())  # slow, and no part of the target
    monkeypatch.setattr(checks, "_RADIO_CLIPS", 10)
    for name in "voice-emotions", "voice-channels":
        table = MEASURES[name](hearing, shared_data)
        assert table.met, table.markdown()


def accuracy():
    return json.loads((DEFAULT_VOICE / VALIDATION_FILE).read_text())["accuracy"]


def test_its_cross_validation_beat_logistic_regression():
    ours, regression = (row["mean"]["value"] for row in accuracy()["rows"].values())
    assert ours > max(regression, 0.66)


@pytest.mark.xfail(
    reason="voice-1 misses this target: see docs/voice-model-card.md", raises=AssertionError, strict=True
)
def test_its_cross_validation_reached_the_target():
    assert accuracy()["met"]
