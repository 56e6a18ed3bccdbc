from datetime import datetime, timedelta, timezone

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mien import Erase, Estimator, EventError, State, Turn
from mien.model.runner import View
from mien.window import Window
from tests.support import ANXIOUS, EXUBERANT, final, said, written_turns
from trainer.scoring import scores

TEXTS = [*ANXIOUS, *EXUBERANT, "no", "Order 4417, please.", "🙂"]
turns = st.builds(
    Turn,
    conversation=st.sampled_from("xy"),
    speaker=st.sampled_from("abc"),
    text=st.sampled_from(TEXTS),
    role=st.sampled_from(["user", "user", "bot"]),
)


def read_from_scratch(estimator, window, speaker):
    vectors = [encoded.vector for encoded in estimator.runner.encode([turn.text for turn in window])]
    return estimator.read([View(vectors, [turn.speaker == speaker for turn in window])])[0]


def group_chat(length):
    return [Turn("c", "abc"[n % 3], turn.text) for n, turn in enumerate(written_turns(20)[:length])]


@pytest.mark.parametrize("device", ["cpu", "cpu-fp32"])
def test_each_incremental_reading_equals_scoring_the_last_twenty_turns_from_scratch(device):
    estimator, chat, window = Estimator(device=device), group_chat(45), Window()
    for count, turn in enumerate(chat, 1):
        [seen] = estimator.observe([turn], [window])
        expected = read_from_scratch(estimator, chat[:count][-20:], turn.speaker)
        assert seen.reading == pytest.approx(expected if seen.substance.weight else [], abs=1)
    assert len(window.lines) == 20


def test_a_reading_depends_on_the_speakers_earlier_turns_and_not_on_the_tone_of_others(estimator):
    before, turn = (encoded.vector for encoded in estimator.runner.encode([ANXIOUS[0], "Friday would do."]))
    views = [View([turn], [True]), View([before, turn], [False, True]), View([before, turn], [True, True])]
    alone, after_another, after_own = np.array(estimator.read(views))
    assert np.abs(after_another - alone).max() < 5 < np.abs(after_own - alone).max()


def test_a_turn_is_encoded_once_however_many_speakers_and_turns_follow(estimator, monkeypatch):
    encoded, encode = [], estimator.runner.encode
    monkeypatch.setattr(estimator.runner, "encode", lambda texts: encoded.extend(texts) or encode(texts))
    chat, state = group_chat(30), State()
    for turn in chat:
        estimator.update(state, [turn])
    assert encoded == [turn.text for turn in chat]


@settings(max_examples=25)
@given(st.lists(turns, min_size=1, max_size=60), st.integers(1, 9))
def test_batch_size_and_the_interleaving_of_conversations_change_no_profile(estimator, events, size):
    start = datetime(2026, 1, 1, tzinfo=timezone.utc)
    events = [msgspec.structs.replace(e, time=start + timedelta(hours=n)) for n, e in enumerate(events)]
    whole = final(estimator.score(events))
    state, pieces = State(), {}
    by_conversation = sorted(events, key=lambda turn: turn.conversation)
    for first in range(0, len(events), size):
        pieces |= final(estimator.update(state, by_conversation[first : first + size])[1])
    assert pieces.keys() == whole.keys()
    for speaker, estimate in whole.items():
        assert pieces[speaker].evidence == estimate.evidence
        assert scores([pieces[speaker]]) == pytest.approx(scores([estimate]), abs=0.01)
        assert all(0 <= t.low <= t.score <= t.high <= 1 for t in estimate.traits.values())


def test_a_profile_accumulates_across_conversations(estimator):
    first, *_, last = estimator.score([Turn(f"c-{n}", "u", text) for n, text in enumerate(ANXIOUS)])
    assert (last.evidence.turns, first.ready, last.ready) == (3, False, True)
    assert last.traits["openness"].high - last.traits["openness"].low < (
        first.traits["openness"].high - first.traits["openness"].low
    )


def test_the_bundled_model_tells_an_anxious_user_from_an_exuberant_one(estimator):
    found = final(estimator.score(said("anxious", ANXIOUS) + said("exuberant", EXUBERANT)))
    anxious, exuberant = found["anxious"], found["exuberant"]
    assert anxious.traits["neuroticism"].low > exuberant.traits["neuroticism"].high
    assert exuberant.traits["extraversion"].low > anxious.traits["extraversion"].high
    assert exuberant.affect.valence > anxious.affect.valence


@pytest.mark.parametrize("turn", [Turn("c", "u", "4417"), Turn("c", "u", audio="UklGRg==")])
def test_without_words_every_score_is_a_half_and_wide(estimator, turn):
    *_, estimate = estimator.score([turn] * 5)
    assert not estimate.ready
    assert {(t.low, t.score, t.high) for t in estimate.traits.values()} == {(0.1, 0.5, 0.9)}


def test_a_bots_turn_is_context_and_gets_no_profile(estimator):
    state, estimates = estimator.update(
        State(), [Turn("c", "bot", "Hello", role="bot"), Turn("c", "u", "Hi")]
    )
    assert [estimate.speaker for estimate in estimates] == list(state.profiles) == ["u"]
    assert len(state.windows["c"].lines) == 2


def test_an_id_counts_once_even_after_its_turn_has_left_the_window(estimator):
    chat = [Turn("c", "u", f"Message number {n}", id=str(n)) for n in range(30)]
    assert len(list(estimator.score(chat + chat))) == 30


def test_the_same_id_from_another_speaker_or_conversation_is_another_turn(estimator):
    events = [Turn("c", "a", "Hi", id="1"), Turn("c", "b", "Hi", id="1"), Turn("d", "a", "Hi", id="1")]
    assert len(list(estimator.score(events))) == 3


def test_an_erased_speaker_starts_again_as_a_stranger(estimator):
    *_, after = estimator.score([*said("u", ANXIOUS), Erase("u"), *said("u", EXUBERANT)])
    *_, stranger = estimator.score(said("u", EXUBERANT))
    assert (after.evidence, after.traits) == (stranger.evidence, stranger.traits)


def test_a_long_turn_is_read_to_its_end(estimator):
    opening = "I ordered a lamp from the catalogue on Monday. " * 12
    calm, worried = estimator.score(said("a", [opening]) + said("b", [opening + " ".join(ANXIOUS * 3)]))
    assert worried.traits["neuroticism"].score > calm.traits["neuroticism"].score + 0.1


def test_a_bad_event_leaves_the_state_untouched(estimator):
    state = State()
    with pytest.raises(EventError, match="`speaker` is missing"):
        estimator.update(state, [Turn("c", "u", "Hi"), {"conversation": "c", "text": "Hi"}])
    assert state == State()


def test_vectors_from_another_model_are_dropped_and_the_profile_is_kept(estimator):
    state, _ = estimator.update(State(), said("u", ANXIOUS))
    state.windows["u"].model = "another"
    _, [estimate] = estimator.update(state, said("u", ["Hello again"]))
    assert (len(state.windows["u"].lines), estimate.evidence.turns) == (1, 4)


def test_a_crowded_conversation_keeps_a_bounded_state_without_text(estimator):
    crowd = [Turn("c", f"speaker-{n}", "a secret plan", id=str(n)) for n in range(1500)]
    state, estimates = estimator.update(State(), crowd)
    stored = msgspec.msgpack.encode(state.windows["c"])
    assert len(stored) < 12_000
    assert b"secret" not in stored
    assert np.isfinite(scores(estimates)).all()


@pytest.mark.parametrize(("size", "expected"), [(2, "abcbuu"), (0, "abacabuu")])
def test_a_bots_repeated_turns_are_encoded_once_and_a_users_never_kept(monkeypatch, size, expected):
    estimator, encoded = Estimator(device="cpu", turn_cache=size), []
    encode = estimator.runner.encode
    monkeypatch.setattr(estimator.runner, "encode", lambda texts: encoded.extend(texts) or encode(texts))
    for text in "abacabuu":
        estimator.update(State(), [Turn("c", "s", text, role="user" if text == "u" else "bot")])
    assert "".join(encoded) == expected


def test_a_turn_that_the_model_fails_on_is_reported_and_may_be_sent_again(estimator, monkeypatch):
    turns, encode, errors = [Turn("c", "u", text, id=text) for text in ANXIOUS], estimator.runner.encode, {}
    monkeypatch.setattr(
        estimator.runner, "encode", lambda texts: 1 / (ANXIOUS[1] not in texts) and encode(texts)
    )
    state, estimates = estimator.update(State(), turns, errors.__setitem__)
    assert ([e.event for e in estimates], list(errors)) == (ANXIOUS[::2], [1])
    monkeypatch.undo()
    assert [e.evidence.turns for e in estimator.update(state, turns)[1]] == [3]
