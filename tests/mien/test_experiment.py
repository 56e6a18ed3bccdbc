import json
import os
import random
from datetime import datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ttest_ind

from mien import Client
from mien.experiment import Exposure, compare_arms, held_out
from mien.settings import Settings
from tests.support import KEY, mien

NOON = datetime(2027, 1, 1, 12, tzinfo=timezone.utc)


def exposure(speaker, arm, style="warm", minute=0):
    return Exposure(speaker, f"chat of {speaker}", None, NOON + timedelta(minutes=minute), style, arm)


def test_the_holdout_is_its_share_and_never_changes_between_releases():
    assert sum(held_out(f"u-{number}", 0.1) for number in range(20_000)) == pytest.approx(2000, rel=0.05)
    assert [number for number in range(40) if held_out(f"u-{number}", 0.1)] == [11]


@given(st.text(), st.floats(0, 1), st.floats(0, 1))
def test_a_larger_holdout_keeps_those_of_a_smaller_one(speaker, one, other):
    assert not held_out(speaker, 0) and held_out(speaker, 1)  # noqa: PT018
    assert held_out(speaker, min(one, other)) <= held_out(speaker, max(one, other))


def test_the_interval_is_welchs():
    rng = random.Random(0)
    arms = {
        "adapted": [rng.gauss(3.5, 1) for _ in range(900)],
        "holdout": [rng.gauss(3, 2) for _ in range(300)],
    }
    outcomes = {f"{arm} {n}": value for arm, values in arms.items() for n, value in enumerate(values)}
    overall, warm = compare_arms([exposure(name, name.split()[0]) for name in outcomes], outcomes)
    welch = ttest_ind(*arms.values(), equal_var=False).confidence_interval()
    assert overall.difference == warm.difference == pytest.approx(tuple(welch), abs=0.002)


def test_a_speaker_counts_once_by_first_exposure_and_a_few_get_no_interval():
    seen = [
        exposure("a", "adapted", "direct", 2),
        exposure("a", "adapted", minute=1),
        exposure("a", "shadow", "curious"),
    ]
    overall, warm = compare_arms([*seen, exposure("unrated", "holdout")], {"a": 4.0, "unexposed": 1.0})
    assert (overall.adapted_speakers, overall.holdout_speakers, overall.difference) == (1, 0, None)
    assert (warm.style, warm.adapted, warm.holdout) == ("warm", 4.0, None)


def test_the_command_lists_exposures_and_joins_them_to_outcomes_under_the_key(cluster, tmp_path):
    with Client(settings=Settings(cluster.broker, cluster.prefix, pseudonym_key=KEY)) as client:
        for number in range(80):
            client.record(exposure(str(number), "adapted" if number % 2 else "holdout"))
    listed = [json.loads(line) for line in mien("exposures", *cluster.flags).stdout.splitlines()]
    assert {row["speaker"] for row in listed} == {client.pseudonym(number) for number in range(80)}
    assert all(row["conversation"].startswith("mien-") for row in listed)

    rows = "".join(f"{n}.0;{'Yes' if n % 2 or n % 4 else 'no'}\r\n" for n in range(80))
    (file := tmp_path / "outcomes.csv").write_text(f"Survey\r\nSpeaker;Outcome\r\n{rows};\r\n99;\r\n")
    command = ["exposures", "--outcomes", file, *cluster.flags]
    overall = json.loads(mien(*command, env=os.environ | {"MIEN_PSEUDONYM_KEY": KEY}).stdout.splitlines()[0])
    assert (overall["adapted"], overall["holdout"]) == (1, 0.5)
    assert 0 < overall["difference"][0] < 0.5 < overall["difference"][1]
    assert "MIEN_PSEUDONYM_KEY" in mien(*command).stderr
    file.write_text('speaker,outcome\n1,"1,250"\n')
    assert "line 2: the comma in 1,250" in mien(*command).stderr
