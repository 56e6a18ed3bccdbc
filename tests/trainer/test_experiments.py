import json
import shutil
import subprocess
import sys
import time
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest

from mien import TRAITS
from mien.voice.decoding import RATE, encode
from tests.trainer.support import MANNERS, rated_turns, save_csv
from trainer.cli import main
from trainer.evaluation import tables
from trainer.experiments.metrics import METRICS
from trainer.models.names import TABLES


@pytest.fixture(autouse=True)
def few_resamples(monkeypatch):
    monkeypatch.setattr(tables, "_RESAMPLES", 100)


@pytest.fixture
def corpus(tmp_path):
    return save_csv(tmp_path / "own.csv", rated_turns(64))


@pytest.fixture
def friends(tmp_path, tiny_data):
    """A folder of corpora with a made-up file in FriendsPersona's layout."""
    shutil.copytree(tiny_data, data := tmp_path / "data")
    (data / "friendspersona").mkdir()
    rows = [
        {
            "scene_id": n // 2,
            "text": f"<b>head</b><br><br><b>A</b>: {MANNERS[n % 2][n % 3]}<br><br><b>B</b>: Hm {n}",
        }
        | {
            "character": "A",
            "cAGR": n % 3 % 2,
            "cCON": n % 5 % 2,
            "cEXT": 1 - n % 2,
            "cOPN": 1 - n % 7 % 2,
            "cNEU": n % 2,
        }
        for n in range(48)
    ]
    save_csv(data / "friendspersona" / "friends-personality.csv", rows)
    return data


def predictions(tmp_path):
    return [json.loads(line) for line in (tmp_path / "run" / "predictions.jsonl").read_text().splitlines()]


def test_cv_with_no_arguments_gives_hade_beside_the_published_row(
    friends, tiny_encoder, tmp_path, monkeypatch, capsys
):
    monkeypatch.setenv("MIEN_DATA", str(friends))
    monkeypatch.chdir(tmp_path)
    assert main(["cv", "--encoder", tiny_encoder, "--epochs", "1", "--no-full"]) == 0
    printed = capsys.readouterr().out
    for part in "10 folds", "Protocol: nested", "HADE, as published", "0.651", "majority class", "TF-IDF":
        assert part in printed
    for mark in "Reduced: 1 epochs of 20", "Reduced: one model for all five traits", "A stand-in", "inverted":
        assert mark in printed
    [folder] = (tmp_path / "runs").iterdir()
    assert {path.name for path in folder.iterdir()} == {"result.json", "predictions.jsonl", "report.html"}


def test_json_and_predictions_agree_and_own_data_needs_no_download(corpus, experiment, tmp_path):
    result = experiment("cv", "--corpus", corpus, "--folds", 4, "--data", tmp_path / "nothing")
    assert (result["corpus"], result["model"], result["protocol"]) == (str(corpus), "chat-probe", "nested")
    assert list(result["traits"]) == list(TRAITS)
    assert set(result["baselines"]) == {"majority", "tfidf"}
    assert result["traits"]["extraversion"]["accuracy"] == 1
    assert all(
        low <= result["mean"][m] <= high for m in METRICS for low, high in [result["mean"]["intervals"][m]]
    )
    assert result == json.loads((tmp_path / "run" / "result.json").read_text())

    ours = [row for row in predictions(tmp_path) if row["model"] == "chat-probe"]
    assert sorted(row["speaker"] for row in ours) == sorted(f"u{n}" for n in range(64))
    right = [(row["probabilities"][t] > 0.5) == row["labels"][t] for row in ours for t in TRAITS]
    assert np.mean(right) == pytest.approx(result["mean"]["accuracy"], abs=1e-4)


def test_every_model_of_an_and_levitan_learns_and_is_not_passed_off_as_theirs(experiment, tmp_path):
    corpus = save_csv(tmp_path / "own.csv", rated_turns(200, openness=None))
    results = experiment(
        "cv", "--corpus", corpus, "--model", "an-levitan", "--folds", 2, "--epochs", 6, "--full"
    )
    assert [result["model"] for result in results] == list(TABLES["an-levitan"])
    for result in results:
        assert result["traits"]["extraversion"]["auc"] > 0.95, result["model"]
        assert "openness" not in result["traits"]
        assert result["published"] is None
        assert any("not An and Levitan's tables" in note for note in result["notes"])
        assert any("embedding table" in stand_in for stand_in in result["stand_ins"])
    assert "Empath and function-word lists, for LIWC" in results[0]["stand_ins"]


def test_table_2s_models_and_the_probes_learn(experiment, tmp_path):
    others = dict.fromkeys(set(TRAITS) - {"extraversion"})
    corpus = save_csv(tmp_path / "own.csv", rated_turns(160, **others))
    flags = ["--model=table-2", "--model=probes", "--protocol=paper", "--folds=2", "--epochs=8", "--no-full"]
    results = {result["model"]: result for result in experiment("cv", "--corpus", corpus, *flags)}
    assert list(results) == [*TABLES["table-2"], "probes"]
    assert all(results[name]["traits"]["extraversion"]["auc"] > 0.9 for name in ("han", "hade", "probes"))
    assert "only the last layer trains" in results["roberta-s"]["reduced"]


def test_the_full_configuration_is_not_marked_and_trains_a_model_for_each_trait(corpus, experiment):
    result = experiment("cv", "--corpus", corpus, "--model=roberta-f", "--full", "--folds=2", "--epochs=1")
    assert (result["per_trait"], result["reduced"]) == (True, ["1 epochs of 20"])


def test_ablate_gives_each_variants_mean_and_deviation_over_seeds(friends, experiment, tmp_path):
    results = experiment("ablate", "--data", friends, "--seeds=3", "--epochs=1", "--no-full")
    assert [result["model"] for result in results] == list(TABLES["table-3"])
    assert [result["published"]["mean"] for result in results] == [0.665, 0.674, 0.603, 0.641, 0.670, 0.680]
    assert results[2]["reduced"][0] == "VAD joins at the last layer"
    assert all("3 seeds of 10" in result["reduced"] for result in results)

    rows = [row for row in predictions(tmp_path) if row["model"] == "always-yes"]
    shares = [np.mean([r["labels"]["agreeableness"] for r in rows if r["fold"] == seed]) for seed in range(3)]
    f1s = [2 * share / (1 + share) for share in shares]
    found = results[0]["baselines"]["always-yes"]["traits"]["agreeableness"]["over_seeds"]["f1"]
    assert found == pytest.approx([np.mean(f1s), np.std(f1s, ddof=1)], abs=1e-4)


def test_cross_turns_friendspersonas_labels_the_right_way_round(friends, experiment, tmp_path):
    rows = [row | {"text": row["text"] + " today"} for row in rated_turns(30)]
    flags = ["--corpus=friendspersona", "--test", save_csv(tmp_path / "own.csv", rows), "--model=svm"]
    result = experiment("cross", "--data", friends, *flags)
    assert (result["examples"], result["traits"]["extraversion"]["auc"]) == (30, 1)
    assert {row["speaker"][0] for row in predictions(tmp_path)} == {"u"}


def test_recordings_alone_are_enough_and_some_may_be_missing(experiment, tmp_path):
    rows = []
    for n in range(24):
        tone = 0.3 * np.sin(2 * np.pi * (120 + 200 * (n % 2) + n) * np.arange(RATE // 4) / RATE)
        (tmp_path / f"{n}.flac").write_bytes(encode(tone.astype(np.float32)))
        rows.append({"speaker": n, "audio_path": f"{n}.flac", "neuroticism": ["low", "high"][n % 2]})
    rows.append({"speaker": 99, "audio_path": "", "neuroticism": "low"})
    result = experiment(
        "cv", "--corpus", save_csv(tmp_path / "manifest.csv", rows), "--model=lda", "--folds=3"
    )
    assert result["mean"]["auc"] > 0.95
    assert list(result["baselines"]) == ["majority"]


def test_noise_beats_no_baseline_and_the_majority_is_never_below_chance(experiment, tmp_path):
    rows = [row | {"text": f"word{n} Order"} for n, row in enumerate(rated_turns(40))]
    result = experiment("cv", "--corpus", save_csv(tmp_path / "own.csv", rows))
    assert all(scores["accuracy"] >= 0.5 for scores in result["baselines"]["majority"]["traits"].values())
    assert not result["beats_baselines"]


def test_a_users_text_stays_text_in_the_report(experiment, tmp_path):
    corpus = save_csv(tmp_path / "<script>$x^{.csv", rated_turns(24))
    experiment("cv", "--corpus", corpus, "--model=tfidf", "--folds=2")
    tags, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes).get("src", "")[:18]))
    parser.feed((tmp_path / "run" / "report.html").read_text())
    assert tags.count(("img", "data:image/svg+xml")) == 3
    assert "script" not in dict(tags)


def test_a_killed_run_resumes_and_equals_an_unbroken_one(
    corpus, experiment, tiny_encoder, tiny_data, tmp_path, caplog
):
    words = [
        "cv",
        f"--corpus={corpus}",
        "--model=mlp-2",
        "--folds=8",
        "--epochs=8",
        "--protocol=paper",
        "--jobs=2",
    ]
    unbroken = experiment(*words), predictions(tmp_path)
    flags = [f"--data={tiny_data}", f"--encoder={tiny_encoder}", f"--out={tmp_path / 'run'}"]
    command = [Path(sys.executable).with_name("trainer"), *words, *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        while not list((tmp_path / "run").glob(".unfinished*/*/*.safetensors")):
            assert process.poll() is None, process.stdout.read()
            time.sleep(0.02)
        process.kill()
        process.communicate(timeout=60)  # it ends only once the workers have closed the pipe too
    assert (experiment(*words), predictions(tmp_path)) == unbroken
    assert "Resuming" in caplog.text


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["cv", "--corpus={own}", "--folds=100"], "has 64 rated speakers, and this needs 100"),
        (["cv", "--corpus={own}", "--features=acoustic"], "--features acoustic needs audio"),
        (["cv", "--corpus=written", "--model=chat-probe"], "chat-1, which was trained on written"),
        (["cv", "--corpus=mypersonality"], "Put mypersonality_final.csv from"),
        (["cv", "--corpus=nothing.csv"], "neither a file nor a known corpus"),
        (["cross", "--corpus={own}", "--test={own}"], "Use `trainer cv`"),
    ],
)
def test_an_experiment_that_cannot_run_says_why(corpus, tmp_path, capsys, words, cause):
    flags = [f"--data={tmp_path}", f"--out={tmp_path / 'run'}"]
    assert main([*(word.format(own=corpus) for word in words), *flags]) == 1
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


def test_stats_gives_the_counts_of_section_5_1(shared_data, capsys):
    status, printed = main(["stats", "--json", "--data", shared_data]), capsys.readouterr()
    if "Cannot load the encoder" in printed.err:
        pytest.skip("the Hugging Face hub cannot be reached")
    assert status == 0
    found = json.loads(printed.out)
    for name, published in found["published"].items():
        assert found["measured"][name] == pytest.approx(published, rel=0.001), name
