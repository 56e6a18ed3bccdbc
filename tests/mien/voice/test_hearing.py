"""Audio turns through the estimator and the bundled voice model."""

import sys
from datetime import datetime, timedelta, timezone

import msgspec
import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from mien import TRAITS, Erase, Estimator, MienError, State, Turn
from mien.model.bundle import DEFAULT_BUNDLE
from mien.voice.bundle import DEFAULT_VOICE
from mien.voice.decoding import RATE
from mien.voice.features import describe
from mien.voice.held import MAX_HELD, HeldChunks
from mien.voice.mlp import VoiceMlp
from tests.sounds import HISS, QUICK, SLOW, TIME, chunks, saved, spoken
from tests.support import ANXIOUS, said
from trainer.scoring import scores
from trainer.voice.checks import channel_table

TONE = np.sin(2 * np.pi * 220 * TIME)


def last(estimator, turns, state=None):
    return estimator.update(state or State(), turns)[1][-1]


def width(trait):
    return trait.high - trait.low


def test_voice_alone_gives_an_estimate_and_a_quick_high_voice_reads_as_more_extraverted(hearing):
    quick, slow = (last(hearing, [spoken("u", sound)]) for sound in (QUICK, SLOW))
    assert quick.traits["extraversion"].score > slow.traits["extraversion"].score + 0.05
    assert (quick.ready, quick.evidence.turns, quick.evidence.words, quick.voice_model) == (
        True,
        1,
        0,
        "voice-1",
    )
    assert all(quick.sources["voice"][name].weight == 1 for name in TRAITS)


def test_text_alone_is_scored_as_with_voice_off(hearing, estimator):
    turns = [
        msgspec.structs.replace(t, time=datetime(2027, 1, 1, tzinfo=timezone.utc)) for t in said("u", ANXIOUS)
    ]
    assert last(hearing, turns) == last(estimator, turns)
    assert b"sources" not in msgspec.json.encode(last(hearing, turns))


def test_both_are_fused_by_their_reliability_and_each_shows_its_part(hearing):
    text, voice = last(hearing, said("u", ANXIOUS)), last(hearing, [spoken("u", QUICK)])
    both = last(hearing, [*said("u", ANXIOUS[:2]), spoken("u", QUICK, ANXIOUS[2])])
    assert both.evidence == msgspec.structs.replace(
        text.evidence, speech_seconds=voice.evidence.speech_seconds
    )
    for name in TRAITS:
        by_text, by_voice = both.sources["text"][name], both.sources["voice"][name]
        assert (by_text.score, by_voice.score) == (text.traits[name].score, voice.traits[name].score)
        assert by_text.weight + by_voice.weight == pytest.approx(1, abs=0.002)
    heard = both.sources["voice"]
    assert heard["extraversion"].weight > 2 * heard["openness"].weight
    calmer = last(hearing, [*said("u", ANXIOUS[:2]), spoken("u", SLOW, ANXIOUS[2])])
    assert calmer.traits["extraversion"].score < both.traits["extraversion"].score


@pytest.mark.parametrize(
    "around", [0 * HISS, HISS / 20, HISS, TONE / 5], ids=["silence", "hiss", "noise", "tone"]
)
def test_speech_seconds_leave_out_what_surrounds_the_speech(hearing, around):
    alone, padded = (last(hearing, [spoken("u", sound)]) for sound in (QUICK, np.r_[around, QUICK, around]))
    assert 0.8 * len(QUICK) / RATE < alone.evidence.speech_seconds <= len(QUICK) / RATE
    assert padded.evidence.speech_seconds == pytest.approx(alone.evidence.speech_seconds, abs=0.6)


NOT_SPEECH = {
    "silence": 0 * TIME,
    "white noise": HISS,
    "rumble": np.cumsum(HISS) / 200,
    "bursts of noise": HISS * (TIME % 0.4 < 0.2),
    "a steady tone": TONE / 2,
    "a busy tone": np.sin(2 * np.pi * 425 * TIME) * (TIME % 1 < 0.5) / 2,
    "a full-scale square": np.sign(TONE),
    "full-scale and flat": 1 + 0 * TIME,
    "30 ms of speech": QUICK[RATE : RATE + 240],
    "no samples": TIME[:0],
    "not numbers": np.where(TIME % 1 < 0.5, np.nan, np.inf),
}


@pytest.mark.parametrize("seconds", [10, 0.5])
@pytest.mark.parametrize("name", NOT_SPEECH)
def test_what_is_not_speech_leaves_the_estimate_unknown(hearing, name, seconds):
    parts = chunks(NOT_SPEECH[name], seconds) or [NOT_SPEECH[name]]
    estimate = last(hearing, [spoken("u", saved(part, "FLOAT")) for part in parts])
    assert (estimate.ready, estimate.evidence.speech_seconds) == (False, 0)
    assert {(t.low, t.score, t.high) for t in estimate.traits.values()} == {(0.1, 0.5, 0.9)}


@pytest.mark.parametrize("peak", [1, 2**15, 2**31])
def test_speech_at_full_scale_and_beyond_scores_as_it_does_below(hearing, peak):
    loud = saved(QUICK / np.abs(QUICK).max() * peak, "FLOAT")
    found = scores(last(hearing, [spoken("u", sound)]) for sound in (QUICK, loud))
    assert found[1] == pytest.approx(found[0], abs=0.01)


def test_no_channel_moves_a_score_and_chunks_add_up_to_the_whole(hearing):
    table = channel_table(hearing, [QUICK, SLOW], "two voices")
    assert table.met, table.markdown()
    assert all(row["mean"].value < 0.05 for name, row in table.rows.items() if "chunks" in name)


@pytest.mark.parametrize("seconds", [0.02, 0.3, 2])
def test_chunks_become_evidence_across_batches(hearing, seconds):
    state, whole = State(), last(hearing, [spoken("u", QUICK)])
    estimates = [last(hearing, [spoken("u", chunk)], state) for chunk in chunks(QUICK, seconds)]
    assert (estimates[0].ready, estimates[-1].ready) == (False, True)
    assert estimates[-1].evidence.speech_seconds == pytest.approx(whole.evidence.speech_seconds, rel=0.25)
    assert width(estimates[-1].traits["extraversion"]) < width(estimates[0].traits["extraversion"])
    assert len(state.profiles["u"].voice.segments) <= 2


def test_a_recording_counts_once_by_id_and_weighs_once_by_content(hearing):
    once = last(hearing, [spoken("u", QUICK[: 3 * RATE], id="1")] * 2)
    again = last(hearing, [spoken("u", QUICK[: 3 * RATE], id=str(n)) for n in range(4)])
    assert again.evidence.speech_seconds == pytest.approx(4 * once.evidence.speech_seconds, abs=0.05)
    assert (again.traits, again.ready) == (once.traits, False)


def test_a_profile_is_bounded_and_fades(hearing):
    state, then = State(), datetime.now(timezone.utc) - timedelta(days=900)
    last(hearing, [spoken("u", np.tile(SLOW, 5) * (1 - n / 50), time=then) for n in range(9)], state)
    assert len(msgspec.msgpack.encode(state.profiles["u"])) < 4000
    later = last(hearing, [Turn("later", "u", "Yes")], state)
    assert not later.ready
    assert later.evidence.speech_seconds > 300
    assert scores([later])[0] == pytest.approx([0.5] * 5, abs=0.02)


def test_old_calls_that_come_late_do_not_push_out_todays_voice(hearing):
    state, then = State(), datetime.now(timezone.utc) - timedelta(days=900)
    today = last(hearing, [spoken("u", QUICK)], state)
    last(hearing, [spoken("u", np.tile(SLOW, 36), time=then)], state)
    assert scores([last(hearing, [Turn("later", "u", "Yes")], state)]) == pytest.approx(
        scores([today]), abs=0.02
    )


def test_a_knock_on_the_microphone_does_not_drown_quiet_speech(hearing):
    knocked = np.r_[HISS[: RATE // 2], np.zeros(RATE), QUICK / 20]
    assert last(hearing, [spoken("u", knocked)]).evidence.speech_seconds > 8


def test_held_chunks_are_bounded_kept_apart_and_erased(hearing):
    held = HeldChunks()
    for speaker in range(MAX_HELD + 1):
        held.add(str(speaker), "c", b"a", release_at=2)
    assert [held.add("5", "c", b"b", 2), held.add("6", "other", b"b", 2), held.add("0", "c", b"b", 2)] == [
        b"ab",
        None,
        None,
    ]
    parts = [spoken("u", part) for part in chunks(QUICK[: RATE + RATE // 5], 0.2)]
    assert last(hearing, parts).evidence.speech_seconds > 0
    assert last(hearing, [*parts[:3], Erase("u"), *parts[3:]]).evidence.speech_seconds == 0


def test_bad_audio_is_reported_by_its_place_and_its_text_counts(hearing):
    turns, found = [spoken("u", QUICK, role="bot"), Turn("c", "u", "Hello there", audio="???")], []
    [estimate] = hearing.update(State(), turns, lambda place, error: found.append((place, str(error))))[1]
    assert found == [(1, "`audio` is not valid base64")]
    assert (estimate.evidence.words, estimate.evidence.speech_seconds) == (2, 0)


def test_with_voice_off_one_line_says_how_to_turn_it_on_and_earlier_speech_is_left_out(hearing, caplog):
    deaf, state = Estimator(device="cpu"), State()
    last(hearing, [spoken("u", QUICK)], state)
    for sound in SLOW, QUICK:
        estimate = last(deaf, [spoken("u", sound)], state)
    assert (estimate.evidence.speech_seconds, estimate.sources, estimate.ready) == (0, None, False)
    assert caplog.text.count("MIEN_VOICE=on") == 1


def test_voice_without_its_extra_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "opensmile", None)
    for module in "mien.voice.listener", "mien.voice.features", "mien.voice.is09":
        monkeypatch.delitem(sys.modules, module)
    with pytest.raises(MienError, match="`audio` extra"):
        Estimator(voice=True)


def test_the_bundles_are_separate_and_the_voices_carries_its_terms(hearing):
    assert all(
        words in hearing.voice.config.terms for words in ("research only", "French radio", "audEERING")
    )
    with pytest.raises(MienError, match=r"is a voice bundle\. Name it in MIEN_VOICE_MODEL"):
        Estimator(DEFAULT_VOICE)
    with pytest.raises(MienError, match="is a text bundle"):
        Estimator(voice=True, voice_model=DEFAULT_BUNDLE)


def test_the_served_graph_is_the_pytorch_definition(hearing):
    model, sound = VoiceMlp(), describe(QUICK)
    model.load_state_dict(
        {k.removeprefix("voice."): v for k, v in load_file(DEFAULT_VOICE / "model.safetensors").items()}
    )
    outputs = model(torch.tensor(sound.levelled())).tolist()
    expected = [
        100 * (x - n.centre) / n.slope
        for x, n in zip(outputs, hearing.voice.config.norms.values(), strict=True)
    ]
    assert hearing.voice.read(sound) == pytest.approx(expected, abs=1)
