"""Audio through the real worker, and through `mien publish` and `mien score`."""

import base64
import json

import msgspec
import numpy as np
import pytest

from mien import Estimate, State, Turn
from mien.voice.decoding import RATE
from tests.sounds import QUICK, SLOW, VOICES, chunks, saved, spoken
from tests.support import ANXIOUS, eventually, final, metrics, mien, new_cluster, said
from trainer.scoring import scores


@pytest.fixture(scope="module")
def live(broker, tmp_path_factory):
    for cluster in new_cluster(broker, tmp_path_factory):
        with cluster.worker(cluster.port, voice="on"):
            yield cluster


def assert_arrives(cluster, expected):
    eventually(
        lambda: all((e := cluster.latest().get(s)) and e.evidence == expected[s].evidence for s in expected)
    )
    found = [cluster.latest()[speaker] for speaker in expected]
    assert np.abs(scores(found) - scores(expected.values())).max() <= 0.02
    return found


def test_text_voice_both_and_chunks_give_what_they_give_in_process(live, hearing):
    turns = [*said("text", ANXIOUS), spoken("voice", SLOW), spoken("both", QUICK, ANXIOUS[0], id="m")]
    turns += [spoken(f"in {size}", chunk) for size in (0.1, 1) for chunk in chunks(QUICK, size)]
    live.publish([*turns, turns[4]])
    expected = final(hearing.score(turns))
    found = final(assert_arrives(live, expected))
    assert (found["both"].affect, found["both"].event) == (expected["both"].affect, "m")
    assert metrics(live.port)["mien_speech_seconds_total"] > 30


def test_a_long_recording_is_published_in_parts_and_scores_as_mien_score_says(live, tmp_path):
    (path := tmp_path / "long.wav").write_bytes(
        saved(np.tile(np.r_[QUICK, SLOW], 5), rate=44_100, channels=2)
    )
    files = [path, VOICES / "calls.csv"]
    assert mien("publish", *files, *live.flags).returncode == 0
    scored = mien("score", "--voice", "on", "--final", *files)
    assert (scored.returncode, scored.stderr) == (0, "")
    expected = final(msgspec.json.Decoder(Estimate).decode_lines(scored.stdout))
    assert expected["long"].evidence.speech_seconds > 70
    assert len(live.events("long")) == 3
    assert_arrives(live, expected)


def test_bad_audio_is_rejected_with_the_reason_and_no_audio_goes_any_further(live):
    wav = saved(SLOW / 2)
    live.publish(
        [spoken("cut", wav[:50_000], "Where is my order?"), Turn("cut", "cut", "Hello", audio="@@@")]
    )
    live.publish([spoken("kept", wav), spoken("kept", SLOW[: RATE // 5])])
    assert live.estimate("cut", turns=2).evidence.words == 5
    live.estimate("kept", turns=1)
    eventually(lambda: len(live.records(live.topics.rejected)) == 2)
    reasons = [json.loads(record.value)["reason"] for record in live.records(live.topics.rejected)]
    assert sorted("truncated" in r or -("base64" in r) for r in reasons) == [-1, 1]
    elsewhere = [r.value for t in live.topics.configs if t != live.topics.events for r in live.records(t)]
    assert max(len(value or b"") for value in elsewhere) < 40_000
    stored = b"".join(filter(None, elsewhere)) + (live.folder / f"worker-{live.port}.log").read_bytes()
    assert wav[9000:9032] not in stored
    assert base64.b64encode(wav[9000:9033]) not in stored


def test_an_erasure_takes_the_voice_too(live):
    live.publish([spoken("gone", QUICK)])
    live.estimate("gone", turns=1)
    live.client.erase("gone")
    eventually(lambda: live.latest()["gone"] is None)
    live.publish(said("gone", ["Hello"]))
    assert live.estimate("gone", turns=1).sources is None


HELD_UP = """
import os, time
from pathlib import Path
import mien.voice.listener as listener
os.environ["MIEN_VOICE"] = "on"
speech = listener._speech
def held_up(samples):
    while len(samples) > 40_000:
        time.sleep(1)
    return speech(samples)
listener._speech = held_up
"""


def test_text_goes_on_while_audio_is_held_up_and_after_a_kill_each_counts_once(cluster, hearing):
    early = [spoken("u", chunk, conversation="c") for chunk in chunks(SLOW, 1)[:3]]
    late = [spoken("u", QUICK, "Hello there", "c"), *said("other", ANXIOUS, "c")]
    with cluster.patched_worker(HELD_UP) as worker:
        cluster.publish(early)
        cluster.estimate("u", turns=3)
        eventually(lambda: metrics(cluster.port)["mien_consumer_lag"] == 0)
        cluster.publish(late)
        cluster.estimate("other", turns=3)
        assert cluster.estimate("u", turns=4).evidence.speech_seconds <= 3
        eventually(lambda: metrics(cluster.port)["mien_consumer_lag"] == len(late))
        worker.kill()
    with cluster.worker(voice="on") as worker:
        assert_arrives(cluster, final(hearing.update(State(), early + late)[1]))
    assert worker.returncode == 0


def test_mien_score_names_a_bad_recording_and_with_voice_off_says_how_to_turn_it_on(tmp_path):
    (path := tmp_path / "cut.wav").write_bytes(saved(QUICK)[:9000])
    scored = mien("score", "--voice", "on", path, VOICES / "slow.opus")
    assert (scored.returncode, scored.stderr) == (
        1,
        f"{path}: the audio is truncated: it ends before its header says\n",
    )
    assert json.loads(scored.stdout.splitlines()[-1])["ready"]
    deaf = mien("score", VOICES / "calls.csv")
    assert (deaf.returncode, deaf.stderr.count("\n"), deaf.stderr.count("MIEN_VOICE=on")) == (0, 1, 1)
