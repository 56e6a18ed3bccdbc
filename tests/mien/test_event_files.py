import csv
import io
from datetime import datetime, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mien import Erase, MienError, Turn
from mien.event_files import open_events, read_events

TIME = datetime(2027, 1, 31, 9, 30, tzinfo=timezone.utc)
EXPECTED = [Turn("1", "Zoë", "Hi, there", time=TIME), Turn("1", "b", "Hello", role="bot")]
CLEAN = 'conversation,speaker,text,role,time\n1,Zoë,"Hi, there",user,2027-01-31T09:30:00Z\n1,b,Hello,bot,\n'


def events(text):
    return [row.event for row in read_events(io.StringIO(text, newline=""))]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n1,", "\n1.0,"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\n,,,,\n\n"),
        "Support chats, January\n\n" + CLEAN,
        CLEAN.replace("conversation,speaker,text", '"Conversation", SPEAKER ,Text').replace("bot", "Bot"),
        *(CLEAN.replace(",", mark).replace(f"Hi{mark}", "Hi,") for mark in ";\t|"),
        *(
            CLEAN.replace("2027-01-31T09:30:00Z", time)
            for time in [
                "31.01.2027 09:30",
                "1/31/2027 9:30 AM",
                "2027/01/31 09:30",
                "31 Jan 2027 10:30 +01:00",
            ]
        ),
    ],
)
def test_a_csv_as_people_save_it_reads_like_a_clean_one(text):
    assert events(text) == EXPECTED


@pytest.mark.parametrize("time", ["01/02/2027", "09:30", "March 2027"])
def test_an_ambiguous_date_is_named_and_not_guessed(time):
    error, turn = events(CLEAN.replace("2027-01-31T09:30:00Z", time))
    assert f"{time!r} is ambiguous" in str(error)
    assert turn == EXPECTED[1]


def test_a_byte_order_mark_is_skipped_and_a_bad_byte_fails_only_its_row(tmp_path):
    path = tmp_path / "events.csv"
    path.write_bytes(b"\xef\xbb\xbfconversation,speaker,text\n1,a,caf\xe9\n1,a,tea\n")
    with open_events(str(path)) as source:
        bad, good = read_events(source)
    assert (bad.line, str(bad.event)) == (2, "the event is not valid UTF-8")
    assert good.event == Turn("1", "a", "tea")


def test_bad_json_lines_keep_their_numbers_even_when_first():
    rows = list(read_events(["oops\n", "\n", '{"type": "erase", "speaker": 1}\n', "{}\n"]))
    assert [row.line for row in rows] == [1, 3, 4]
    assert rows[1].event == Erase("1")


def test_an_unquoted_separator_is_refused_so_that_no_text_is_cut_off():
    [error] = events("conversation,speaker,text\n1,a,Hi, there\n")
    assert "4 cells under 3 columns" in str(error)


def test_an_unclosed_quote_names_the_lines_that_it_took_in():
    [error] = events('conversation,speaker,text\n1,a,"Hi\n1,a,more\n1,a,end\n')
    assert "up to 4" in str(error)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("user,message\na,Hi\n", "columns conversation, speaker and text"),
        ("conversation,speaker,message\n", "no `text` column"),
        ("conversation,speaker,text,Text\n", "more than one `text`"),
        ('[{"conversation": 1}]', "JSON array"),
    ],
)
def test_a_file_of_another_shape_is_refused_with_the_cause(text, cause):
    with pytest.raises(MienError, match=cause):
        events(text)


printable = (
    st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0")).map(str.strip).filter(bool)
)


@given(st.lists(printable, max_size=5), st.sampled_from(",;\t|"))
def test_any_text_survives_csv(texts, separator):
    file = io.StringIO()
    csv.writer(file, delimiter=separator).writerows(
        [["conversation", "speaker", "text"], *([1, 2, t] for t in texts)]
    )
    assert events(file.getvalue()) == [Turn("1", "2", text) for text in texts]
