import pytest
from hypothesis import given
from hypothesis import strategies as st

from mien.rasa_events import KINDS, RasaEvent, Transcript
from mien.settings import Settings

ASKING = Settings(speaker_metadata="id", consent_slot="consent", consent_metadata="ok")
LISTEN, REWIND, NEW_SESSION = (RasaEvent(kind, 1.0) for kind in ("action", "rewind", "session_started"))


def user(text="Hi", **metadata):
    return RasaEvent("user", 1.0, text, "m", "rest", metadata)


def slot(value, name="consent"):
    return RasaEvent("slot", 1.0, name=name, value=value)


def read(*events, initial=None):
    """Who said each turn that may be published, and "erase" for each withdrawal."""
    transcript, found = Transcript("sender", ASKING, None, initial), []
    for event in events:
        found += ["erase"] * transcript.note(event)
        found += [turn.speaker] if (turn := transcript.turn(event)) else []
    return found


CASES = {
    "unasked": ([user()], []),
    "consent lasts the session": ([user(ok=True), user(), NEW_SESSION, user()], ["sender"] * 2),
    "so does a name": ([user(ok="Yes", id=7), user(), user(id=True), user(id=" ")], ["7"] * 4),
    "withdrawn by metadata, once": ([user(ok=1), user(ok="false"), user(ok=False)], ["sender", "erase"]),
    "withdrawn by slot": ([slot(True), user(), slot(False), user()], ["sender", "erase"]),
    "withdrawn by clearing the slot": ([slot("true"), slot(None), user()], ["erase"]),
    "an odd answer is no consent": ([slot("maybe"), user()], []),
    "a refusal beats metadata": ([user(ok=True), slot(False), user(ok=True)], ["sender", "erase"]),
    "a restart stops, and does not erase": ([slot(True), RasaEvent("restart", 1.0), user()], []),
    "nor does a reset": ([slot(True), RasaEvent("reset_slots", 1.0), user()], []),
    "a session repeats old slots": (
        [NEW_SESSION, slot(True), slot(False), slot(True), LISTEN, user()],
        ["sender"],
    ),
    "a session's metadata names, but does not agree": (
        [
            NEW_SESSION,
            slot({"id": "a", "ok": True}, "session_started_metadata"),
            LISTEN,
            user(),
            user(ok=True),
        ],
        ["a"],
    ),
    "a rewind takes consent back": ([user(), slot(True), REWIND, user()], []),
    "a later one does not": ([user(), slot(True), user(), REWIND, user()], ["sender"] * 2),
    "two do": ([user(), slot(True), user(), REWIND, REWIND, user()], ["sender"]),
    "the next person has not agreed": ([slot(True), user(id="a"), user(id="b")], ["a"]),
    "and does not withdraw for the last": ([user(id="a", ok=True), user(id="b", ok=False)], ["a"]),
}


@pytest.mark.parametrize(("events", "expected"), CASES.values(), ids=CASES)
def test_speakers_and_consent(events, expected):
    assert read(*events) == expected


def test_a_consent_slot_that_starts_true_is_an_opt_out():
    assert read(NEW_SESSION, LISTEN, user(), slot(False), user(), initial=True) == ["sender", "erase"]


def test_one_that_starts_false_refuses_nothing():
    assert read(NEW_SESSION, LISTEN, user(), user(ok=True), initial=False) == ["sender"]


def test_messages_with_no_sender_are_nobodys_even_once_one_has_named_a_speaker():
    transcript = Transcript("default", ASKING)
    transcript.note(user(id="a", ok=True))
    assert transcript.turn(user()) is None


def test_a_withdrawal_with_a_wrong_time_still_follows_the_turns_before_it():
    transcript = Transcript("sender", ASKING)
    transcript.note(RasaEvent("user", 500.0, "Hi", metadata={"ok": True}))
    assert transcript.note(slot(False))
    assert transcript.time_of(slot(False)) == 500


json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["id", "ok", "audio"]), inner)
    ),
    max_leaves=4,
)
any_events = st.builds(
    RasaEvent,
    st.sampled_from(sorted(KINDS)),
    st.just(1.0),
    text=st.none() | st.text(max_size=5),
    metadata=json_values,
    name=st.sampled_from(["consent", "session_started_metadata", None]),
    value=json_values,
)


@given(st.lists(any_events), st.lists(st.sampled_from([user(), user(id="x"), LISTEN, REWIND, NEW_SESSION])))
def test_whatever_came_before_nothing_is_published_after_a_refusal(before, after):
    earlier = read(*before, slot(False))
    assert read(*before, slot(False), *after) == earlier
