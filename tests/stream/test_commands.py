import json
import os
import re
import shutil
import signal
import subprocess
import sys

import pytest

from mien import State
from mien.settings import LOCAL_BROKER_PORT
from stream.cli import main
from stream.demo_script import ANSWERS
from stream.processes import free_port, listening, running, worker_process
from stream.terminal import write_explanation
from tests.support import ANXIOUS, ROOT, mien, said

EXAMPLE = ROOT / "examples" / "chat.jsonl"


def lines(*events):
    return "".join(json.dumps(event) + "\n" for event in events)


def turn(speaker, **fields):
    return {"conversation": "c", "speaker": speaker, "text": "Hello there", **fields}


def parsed(output):
    return [json.loads(line) for line in output.splitlines()]


def start(*args):
    command = [sys.executable, "-m", "stream", *args]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1)


def test_score_writes_one_estimate_for_each_user_turn():
    result = mien("score", EXAMPLE)
    users = [event["speaker"] for event in parsed(EXAMPLE.read_text()) if event.get("role") != "bot"]
    assert [estimate["speaker"] for estimate in parsed(result.stdout)] == users
    assert (result.returncode, result.stderr) == (0, "")


def test_score_names_a_bad_row_scores_the_rest_and_fails():
    result = mien("score", "-", input=lines(turn("a"), turn(None), turn("b")))
    assert [estimate["speaker"] for estimate in parsed(result.stdout)] == ["a", "b"]
    assert (result.returncode, result.stderr) == (1, "stdin, line 2: `speaker` is missing\n")


def test_score_final_keeps_each_speakers_last_and_nobody_erased():
    events = lines(turn("a"), turn("b"), turn("a"), {"type": "erase", "speaker": "b"})
    [estimate] = parsed(mien("score", "--final", "-", input=events).stdout)
    assert (estimate["speaker"], estimate["evidence"]["turns"]) == ("a", 2)


def test_score_explain_names_the_turns_that_moved_each_trait():
    texts = ["I ordered a desk lamp on Monday.", ANXIOUS[1], "It was the green one.", "4417"]
    events = lines(*(turn("a", text=text, id=number) for number, text in enumerate(texts)), turn("b"))
    first, second = parsed(mien("score", "--explain", "-", input=events).stdout)
    assert first["explanation"].keys() == first["traits"].keys()
    strongest = first["explanation"]["neuroticism"][0]
    assert (strongest["event"], strongest["text"], strongest["moved"] > 0.1) == ("1", ANXIOUS[1], True)
    assert [influence["text"] for influence in second["explanation"]["openness"]] == ["Hello there"]


def test_on_a_terminal_an_explanation_shows_escape_sequences_as_text(estimator, capsys, monkeypatch):
    turns = said("a", ["I am so very worried \x1b[2J about this parcel of mine"])
    state, [estimate] = estimator.update(State(), turns)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    write_explanation(estimate, estimator.explain(state, estimate, turns))
    shown = capsys.readouterr().out
    assert (shown.count("worried"), "\x1b" in shown) == (5, False)


def test_score_shows_progress_on_a_long_file_and_keeps_it_out_of_the_results(tmp_path, monkeypatch, capfd):
    monkeypatch.setattr("stream.progress._LOG_SECONDS", 0)
    monkeypatch.setattr("stream.progress._UNLOGGED_EVENTS", 4000)
    (path := tmp_path / "long.jsonl").write_text(lines(*(turn(f"u-{n}") for n in range(5000))))
    assert main(["score", "--device=cpu", str(path)]) == 0
    results, progress = capfd.readouterr()
    assert len(parsed(results)) == 5000
    assert re.findall(r"Scored ([\d,]+) events, .*: (\d+)%", progress) == [
        ("4,096", "82"),
        ("4,608", "92"),
        ("5,000", "100"),
    ]


def test_score_answers_a_pipe_before_it_closes():
    with start("score", "-") as process:
        process.stdin.write(lines(turn("a")))
        assert json.loads(process.stdout.readline())["speaker"] == "a"
    assert process.returncode == 0


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["nothing.csv"], "nothing.csv"),
        (["-"], "neither JSON Lines nor"),
        (["--model", "none", "-"], "is missing"),
    ],
)
def test_score_fails_in_one_line(args, cause):
    result = mien("score", *args, input="some prose\n")
    assert result.returncode == 1
    assert cause in result.stderr
    assert result.stderr.count("\n") == 1


def test_what_publish_sends_watch_prints(live):
    result = mien("publish", "-", *live.flags, input="Conversation;Speaker;Text\n1;w;Hello\n1;;Hello\n")
    assert (result.returncode, result.stderr) == (
        1,
        "stdin, line 3: `speaker` is missing\nEvents published: 1\n",
    )
    with start("watch", *live.flags) as watch:
        assert json.loads(watch.stdout.readline())["speaker"] == "w"
        live.client.erase("w")
        assert json.loads(watch.stdout.readline()) == {"speaker": "w", "erased": True}
        watch.send_signal(signal.SIGINT)


def test_the_demo_adapts_its_wording_through_kafka():
    result = mien("demo")
    assert (result.returncode, "through Apache Kafka" in result.stdout) == (0, True), result.stderr
    closing_words = [line.split(maxsplit=1)[1] for line in result.stdout.splitlines()[-3:]]
    assert closing_words == [ANSWERS[style] for style in ("reassuring", "warm", "direct")]


@pytest.mark.parametrize("missing", ["Java", "Maven"])
def test_without_java_or_maven_the_broker_says_so_and_the_demo_runs_in_process(tmp_path, missing):
    if missing == "Maven":
        if not shutil.which("java"):
            pytest.skip("there is no Java")
        (tmp_path / "java").symlink_to(shutil.which("java"))
    env = os.environ | {"PATH": str(tmp_path), "HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    broker = mien("broker", "--port", free_port(), "--data-dir", tmp_path, env=env)
    assert broker.returncode == 1
    assert f"needs {missing}" in broker.stderr
    demo = mien("demo", env=env)
    assert f"needs {missing}" in demo.stdout.splitlines()[0]
    assert (demo.returncode, ANSWERS["warm"] in demo.stdout) == (0, True)


def test_serve_starts_the_local_broker_whose_topics_outlive_it(tmp_path):
    if listening(LOCAL_BROKER_PORT):
        pytest.skip(f"port {LOCAL_BROKER_PORT} is in use")
    with (
        worker_process(tmp_path, free_port(), ["--data-dir", str(tmp_path)]) as worker,
        start("watch") as watch,
    ):
        mien("publish", "-", input=lines(turn("kept")))
        published = watch.stdout.readline()
        watch.terminate()
    assert (worker.returncode, listening(LOCAL_BROKER_PORT)) == (0, False)

    port = free_port()
    command = [sys.executable, "-m", "stream", "broker", "--port", str(port), "--data-dir", str(tmp_path)]
    with running("broker", command, tmp_path / "log", lambda: listening(port)):
        assert "is in use" in mien("broker", "--port", port).stderr
        with start("watch", "--broker", f"127.0.0.1:{port}") as watch:
            assert watch.stdout.readline() == published
            watch.terminate()
