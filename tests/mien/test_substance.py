import pytest
from hypothesis import given
from hypothesis import strategies as st

from mien import Turn
from mien.model.cues import CUE_COUNT, spell_emoji, surface_cues
from mien.substance import measure
from tests.support import ANXIOUS, said

SENTENCE = "I am really worried that my parcel will never arrive"
EMPTY_TALK = {
    "digits": [str(number**5) for number in range(40)],
    "order numbers": ["Order A-4417", "my order number is 99182", "#7712", "ORD-2027-0091", "It's ref 5X9"],
    "links": ["https://example.com/a/very/long?path=1", "www.example.org", "here: ana@example.com", "a.co/x"],
    "assent": ["yes", "Yes!", "ok", "no", "yeah sure", "yes please", "thank you", "Okay, thanks."],
    "emoji": ["🙂", "😡", "👍🏽", ":)", "❤️", "🎉🎉"],
    "buttons": [
        '/inform{"city": "the big apple"}',
        "/affirm",
        "GET_STARTED",
        '{"do": "show me more"}',
        "a:b",
    ],
    "a repeated sentence": [SENTENCE, SENTENCE.upper() + "!!", f"{SENTENCE}. " * 9, f"{SENTENCE} 2"],
    "Spanish": ["Hola, ¿dónde está mi pedido?", "no me ha llegado nada", "estoy muy preocupada", "ok"],
    "German": ["Wo bleibt mein Paket?", "ich warte seit einer Woche", "alles klar", "das ist zu teuer"],
    "Dutch that partly passes": ["is goed", "Mijn account is geblokkeerd, wat nu?", "ik wil mijn geld terug"],
    "keystrokes": ["asdf qwer zxcv", "jkl uio", "dfgh rtyu vbnm", "qqq www eee"],
    "Russian": ["Где мой заказ?", "Я жду уже неделю", "спасибо большое", "хорошо"],
    "Chinese": ["我的包裹在哪里", "我已经等了一个星期了", "太好了", "请帮我查一下"],
}


@pytest.mark.parametrize("kind", EMPTY_TALK)
def test_empty_talk_never_makes_a_profile_ready(estimator, kind):
    turns = [Turn(f"c-{n // 7}", "u", text) for n, text in enumerate(EMPTY_TALK[kind] * 10)]
    estimates = list(estimator.score(turns))
    assert not any(estimate.ready for estimate in estimates)
    assert estimates[-1].evidence.turns == len(turns)


def test_a_few_english_turns_in_a_long_foreign_history_do_not_make_it_ready(estimator):
    *_, last = estimator.score(said("u", EMPTY_TALK["German"] * 5 + ANXIOUS))
    assert not last.ready


@pytest.mark.parametrize(
    "texts",
    [
        ["Refund status.", "Just the date.", "Too slow.", "Hurry up."],
        ["Balance.", "Savings.", "Last payment.", "Done."],
        ["wheres my stuff lol", "order 4417 still not here", "can u check pls 😩"],
        [*EMPTY_TALK["assent"], *ANXIOUS, "gracias"],
    ],
)
def test_terse_or_sloppy_english_does(estimator, texts):
    *_, last = estimator.score(said("u", texts))
    assert last.ready


@given(st.text() | st.text("aé \n'./1🙂\x00\ufffe"))
def test_any_text_has_a_bounded_weight_and_bounded_cues(text):
    assert 0 <= measure(text).weight < 10
    cues = surface_cues(text)
    assert len(cues) == CUE_COUNT
    assert all(abs(cue) < 3 for cue in cues)


def test_a_few_emoji_are_named_without_skin_tone():
    assert spell_emoji("Done 👍🏿👍").split() == ["Done", "(thumbs", "up", "sign)"]
    assert spell_emoji("😀😡🎉🐱🚗" * 1000).count("(") == 3


def test_capitals_and_emoji_reach_the_model(estimator):
    texts = ["where is my parcel", "WHERE IS MY PARCEL", "where is my parcel 😊", "where is my parcel 😡"]
    quiet, loud, smiling, fuming = (next(estimator.score(said("u", [text]))).traits for text in texts)
    assert loud["extraversion"].score > quiet["extraversion"].score
    assert smiling["agreeableness"].score > fuming["agreeableness"].score
