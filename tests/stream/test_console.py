"""The console in headless Chromium, on a real worker."""

import json
import re
import shutil
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect, sync_playwright

from mien import TRAITS, Erase, Turn
from mien.style import DEFAULT_STYLES
from tests.support import ANXIOUS, EXUBERANT, eventually, http, said

CHROMIUM = shutil.which("chromium")
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
MARKUP = '<img src=x onerror="document.title=1"><b>bold</b> &amp; a+b#c'
TOKEN = "the-right-secret-for-this-worker"
VIEW = re.compile("/console/view")

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not on PATH")
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)


@pytest.fixture
def tab(browser):
    with browser.new_context() as context:
        yield context.new_page()


@pytest.fixture
def page(live, tab):
    with console(tab, live.port):
        yield tab


@contextmanager
def console(tab, port):
    """Open it, and hold whatever follows to its own origin, its CSP and no uncaught error."""
    home, urls, faults = f"http://127.0.0.1:{port}/", [], []
    tab.on("request", lambda request: urls.append(request.url))
    tab.on("pageerror", lambda error: faults.append(error.message))
    tab.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
    yield tab.goto(home), urls
    assert {home + "console.js", home + "console.css", home + "console.svg"} <= {*urls}
    assert [url for url in urls if not url.startswith(home)] == []
    assert faults == []


def submit(page, label, text):
    field = page.get_by_label(label, exact=True)
    field.fill(text)
    field.press("Enter")


def expect_turns(page, turns):
    expect(page.locator("#evidence")).to_have_text(re.compile(f"^{turns} turns?,"))


def say(page, lines):
    for turns, line in enumerate(lines, 1):
        submit(page, "Your message", line)
        expect_turns(page, turns)


def follow(page, speaker):
    page.get_by_label("Follow a speaker").check()
    submit(page, "Speaker id", speaker)


def figures(page, trait):
    """The score, and the two ends of its interval."""
    return [float(found) for found in re.findall(r"[\d.]+", page.locator(f"#{trait} .figures").inner_text())]


def assert_knows_nothing(page):
    expect(page.locator("#evidence")).to_have_text("No evidence yet.")
    assert [figures(page, trait) for trait in TRAITS] == [[0.5, 0.1, 0.9]] * 5
    assert page.locator("#ready").inner_text() == "Not ready"
    assert page.locator("#style").inner_text() == "default wording"
    assert page.locator("#neuroticism svg").get_attribute("aria-label") == "0.50 after 0 turns"


def test_typing_moves_the_traits_and_reaches_a_style(page):
    assert_knows_nothing(page)
    say(page, ANXIOUS)
    expect(page.locator("#style")).to_have_text("reassuring")
    assert page.locator("#instruction").inner_text() == DEFAULT_STYLES["reassuring"].instruction
    assert page.locator("#ready").inner_text() == "Ready"
    score, low, high = figures(page, "neuroticism")
    assert 0.5 < low <= score <= high
    assert page.locator("#neuroticism .mark").evaluate("mark => parseFloat(mark.style.left)") > 50
    trail = page.locator("#neuroticism svg").get_attribute("aria-label")
    assert re.findall(r"after (\d)", trail)[-3:] == ["1", "2", "3"]
    assert page.locator("#transcript p").all_inner_texts() == ANXIOUS
    with page.expect_request(VIEW) as poll:
        pass
    assert poll.value.url.endswith("style=reassuring")


def test_it_follows_a_speaker_on_kafka_until_they_are_erased(live, page):
    follow(page, "ana")
    assert_knows_nothing(page)
    live.publish(said("ana", ANXIOUS))
    expect_turns(page, 3)
    assert page.locator("#style").inner_text() == "reassuring"
    for name, trait in live.estimate("ana", turns=3).traits.items():
        assert figures(page, name) == pytest.approx([trait.score, trait.low, trait.high], abs=0.006)
    live.publish([Erase("ana")])
    assert_knows_nothing(page)


def test_a_late_answer_about_the_last_speaker_is_ignored(live, page):
    live.publish(said("ben", EXUBERANT))
    follow(page, "ben")
    expect_turns(page, 3)
    held = []
    page.route(VIEW, lambda route: held.append(route))
    page.wait_for_timeout(1000)
    assert len(held) == 1
    follow(page, "nobody")
    with page.expect_request(re.compile("speaker=nobody")):
        held[0].continue_()
    assert page.locator("#evidence").inner_text() == "Waiting for the worker."
    assert figures(page, "extraversion") == [0.5, 0.1, 0.9]


def test_markup_in_a_turn_or_an_id_stays_text(live, page):
    say(page, [MARKUP])
    assert page.locator("#transcript p").all_inner_texts() == [MARKUP]
    live.publish(said(MARKUP, EXUBERANT))
    follow(page, MARKUP)
    expect_turns(page, 3)
    assert page.locator("#title").inner_text() == f"How {MARKUP} comes across"
    assert page.locator("main img, main b:not(.score)").count() == 0
    assert page.title() == "Mien console"


def test_forget_me_erases_the_profile_even_after_a_reload(live, page):
    page.get_by_role("button", name="Worried").click()
    expect_turns(page, 1)
    profile = "/v1/profiles/" + page.locator("#me").inner_text()
    assert http(live.port, profile)[0] == 200
    page.reload()
    expect_turns(page, 1)
    page.get_by_role("button", name="Forget me").click()
    assert_knows_nothing(page)
    eventually(lambda: http(live.port, profile)[0] == 404)
    say(page, ["Hello again."])


def test_an_outage_shows_its_reason_loses_no_text_and_passes(page):
    def refuse(route):
        route.fulfill(status=503, json={"error": "Rebalancing."})

    def lose_the_answer(route):
        route.fetch()
        route.abort()

    page.route(VIEW, refuse)
    page.route("**/console/events", lose_the_answer, times=1)
    submit(page, "Your message", ANXIOUS[0])
    expect(page.locator("#view-problem")).to_have_text("Rebalancing.")
    expect(page.locator("#send-problem")).to_contain_text("Not sent")
    assert page.get_by_label("Your message").input_value() == ANXIOUS[0]

    page.unroute(VIEW)
    expect(page.locator("#view-problem")).to_be_empty()
    page.get_by_role("button", name="Send").click()
    with page.expect_request(lambda request: "postman" in (request.post_data or "")) as last:
        submit(page, "Your message", "Has the postman been?")
    expect(page.locator("#send-problem")).to_be_empty()
    # The first turn arrived twice, and counts once.
    with page.expect_response(
        lambda answer: VIEW.search(answer.url) and last.value.post_data_json["id"] in answer.text()
    ):
        pass
    expect_turns(page, 2)


def test_a_worker_with_a_token_asks_for_it(cluster, tab):
    with cluster.worker(cluster.port, token=TOKEN), console(tab, cluster.port) as opened:
        answer, urls = opened
        assert answer.status == 401
        submit(tab, "Token", "a-wrong-secret")
        expect(tab.locator("#token-problem")).to_have_text("The worker refused that token.")
        expect(tab.get_by_label("Your message")).to_be_hidden()
        submit(tab, "Token", TOKEN)
        say(tab, ANXIOUS[:1])
        tab.reload()
        expect_turns(tab, 1)
        expect(tab.get_by_label("Token")).to_be_hidden()
        assert [url for url in urls if "secret" in url] == []
        assert tab.evaluate("[localStorage.length, document.cookie]") == [0, ""]


class BlankPage(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(b"<!doctype html><title>Elsewhere</title><body>")


@pytest.fixture
def elsewhere(tab):
    """A page of another origin."""
    with ThreadingHTTPServer(("127.0.0.1", 0), BlankPage) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        tab.goto(f"http://127.0.0.1:{server.server_port}/")
        yield tab
        server.shutdown()


FETCH = "([url, options]) => fetch(url, options).then((answer) => answer.text(), () => '')"
# A text/plain form sends `name=value`, which can be made to read as JSON.
SUBMIT_FORM = """([action, event]) => {
    const form = document.createElement("form");
    Object.assign(form, {action, method: "post", enctype: "text/plain"});
    const field = {name: event.slice(0, -1) + ', "pad": "', value: '"}'};
    form.append(Object.assign(document.createElement("input"), field));
    document.body.appendChild(form).submit();
}"""
FRAME = """(src) => new Promise((loaded) => {
    document.body.append(Object.assign(document.createElement("iframe"), {src, onload: () => loaded()}));
})"""


def test_another_origin_cannot_read_a_profile(live, elsewhere):
    live.publish(said("cy", ANXIOUS))
    live.estimate("cy", turns=3)
    for path in "/v1/profiles/cy", "/console/view?speaker=cy":
        assert "neuroticism" in http(live.port, path)[1]
        for mode in "cors", "no-cors":
            assert elsewhere.evaluate(FETCH, [f"http://127.0.0.1:{live.port}{path}", {"mode": mode}]) == ""


def test_another_origin_cannot_post_an_event(live, elsewhere):
    url, name = f"http://127.0.0.1:{live.port}/console/events", "console-elsewhere"
    event = {"conversation": name, "speaker": name, "text": "From another origin."}
    for mode in "cors", "no-cors":
        for kind in "application/json", "text/plain":
            options = {"method": "POST", "mode": mode, "headers": {"Content-Type": kind}}
            elsewhere.evaluate(FETCH, [url, options | {"body": json.dumps(event)}])
    with elsewhere.expect_response(url) as answer:
        elsewhere.evaluate(SUBMIT_FORM, [url, json.dumps(event)])
    assert answer.value.status == 403
    allowed = event | {"text": "From no page."}
    assert http(live.port, "/console/events", allowed, {"Content-Type": "application/json"})[0] == 202
    assert live.events(name) == [Turn(**allowed)]


def test_another_origin_cannot_frame_the_console(live, elsewhere):
    with elsewhere.expect_console_message(lambda line: "frame-ancestors" in line.text):
        elsewhere.evaluate(FRAME, f"http://127.0.0.1:{live.port}/")
    [frame] = elsewhere.main_frame.child_frames
    assert frame.locator("#console").count() == 0
