import json
from contextlib import suppress
from datetime import datetime, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mien import Erase, EventError, Turn
from mien.events import check_event, encode_event, parse_event

TURN = {"conversation": "c", "speaker": "u", "text": "Hi"}
NINE_THIRTY = datetime(2027, 1, 1, 9, 30, tzinfo=timezone.utc)


def raw(**changes):
    return json.dumps(TURN | changes).encode()


def test_integer_ids_become_strings_and_unknown_fields_are_ignored():
    assert parse_event(raw(conversation=17, speaker=0, id=0, channel={"a": 1})) == Turn(
        "17", "0", "Hi", id="0"
    )


def test_null_counts_as_absent():
    assert parse_event(raw(id=None, role=None, time=None, audio=None, type=None)) == Turn("c", "u", "Hi")


def test_an_erasure_needs_only_a_speaker():
    assert parse_event(b'{"type": "erase", "speaker": 42}') == Erase("42")


@pytest.mark.parametrize(
    "time",
    ["2027-01-01T09:30:00Z", "2027-01-01T11:30:00+02:00", "2027-01-01 09:30", 1798795800, "1798795800.0"],
)
def test_times_are_read_as_utc(time):
    assert parse_event(raw(time=time)).time == NINE_THIRTY


BAD_RECORDS = {
    "null value": (None, "no value"),
    "not json": (b"hello", "malformed"),
    "array": (b"[1]", "Expected `object`"),
    "latin-1": (b'{"conversation": "c", "speaker": "u", "text": "caf\xe9"}', "UTF-8"),
    "lone surrogate": (raw(text="a\ud800 and more"), "surrogate"),
    "no speaker": (raw(speaker=None), "`speaker` is missing"),
    "blank conversation": (raw(conversation=" "), "`conversation` is missing"),
    "blank text": (raw(text="  "), "needs `text`"),
    "boolean id": (raw(speaker=True), r"\$.speaker"),
    "unknown role": (raw(role="x" * 5000), "`role` must be user or bot, not 'x{20}'"),
    "unknown type": (raw(type="delete"), "must be turn or erase"),
    "milliseconds": (raw(time=1798795800000), "not milliseconds"),
    "nan": (raw(time="nan"), "between 1970 and 2200"),
    "vague time": (raw(time="tomorrow"), "ISO 8601"),
    "long id": (raw(id="x" * 257), "limit is 256"),
    "long number": (b'{"speaker": ' + b"9" * 5000 + b"}", "out of range"),
    "long text": (raw(text="x" * 50_001), "limit is 50,000"),
    "huge record": (raw(audio="x" * 1_000_000), "limit is 1,000,000"),
    "deep nesting": (b'{"x":' + b"[" * 200_000, "nested too deeply"),
}


@pytest.mark.parametrize("case", BAD_RECORDS)
def test_a_bad_record_is_refused_with_its_cause(case):
    value, cause = BAD_RECORDS[case]
    with pytest.raises(EventError, match=cause):
        parse_event(value)


@pytest.mark.parametrize("text", [object(), "\ud800"])
def test_a_python_event_that_json_cannot_hold_is_an_event_error(text):
    with pytest.raises(EventError):
        check_event(TURN | {"text": text})


anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(), st.lists, max_leaves=3
)
field_names = st.sampled_from(["type", "conversation", "speaker", "text", "audio", "id", "role", "time"])


@given(st.dictionaries(field_names, anything, max_size=2))
def test_any_json_is_refused_cleanly_or_survives_a_round_trip(changes):
    with suppress(EventError):
        event = parse_event(raw(**changes))
        assert parse_event(encode_event(event)) == event
