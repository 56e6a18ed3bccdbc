import json

import numpy as np
import pytest

from mien import MienError
from mien.tables import read_table
from trainer.corpora import load_corpus
from trainer.examples import in_split
from trainer.sources import OWN_DATA


@pytest.mark.parametrize(("name", "sides"), [("persuasion-for-good", 2027), ("casino", 2060)])
def test_self_reports_point_the_right_way(shared_data, name, sides):
    examples = load_corpus(name, shared_data)
    assert len(examples) == sides
    assert not any(text == "Submit-Deal" for example in examples for _, text in example.turns)
    # In every population, neuroticism goes against conscientiousness.
    assert np.corrcoef(np.transpose([example.traits for example in examples]))[1, 4] < -0.2


def test_a_person_held_out_of_their_corpus_is_held_out_of_the_impressions_too(shared_data):
    sides = load_corpus("casino", shared_data) + load_corpus("persuasion-for-good", shared_data)
    splits = {(side.chat, side.speaker): side.split for side in sides}
    rated = load_corpus("impressions", shared_data)
    assert all(splits.get((side.chat, side.speaker), side.split) == side.split for side in rated)
    assert 0.1 < len(in_split(rated, "test")) / len(rated) < 0.2


@pytest.mark.parametrize(
    ("name", "count"), [("personage", 160), ("first-impressions-v2", 3059), ("essays", 2467)]
)
def test_stability_is_read_as_the_opposite_of_neuroticism(shared_data, name, count):
    examples = load_corpus(name, shared_data)
    assert len(examples) == count
    assert np.corrcoef(np.transpose([example.traits for example in examples]))[1, 4] < -0.1


def test_no_written_domain_lies_in_two_splits_or_in_the_checks(written):
    splits = {(example.chat.rpartition("-")[0], example.split) for example in written}
    assert len(splits) == len(dict(splits))
    checks = [json.loads(line) for path in (OWN_DATA / "checks").iterdir() for line in path.open("rb")]
    assert not {check["id"].rpartition("-")[0] for check in checks} & dict(splits).keys()


@pytest.mark.parametrize(
    "table",
    [
        "id,rating\na,1.5\nb,2\n",
        "\ufeffMy ratings\r\n\r\nID;Rating\r\na;1,5\r\n;\r\nID;Rating\r\nb ;2\r\n",
        'note\t"id"\trating\n"x\ty"\ta\t1.5\n\n\tb\t2\n',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, table):
    (path := tmp_path / "table.csv").write_bytes(table.encode())
    rows = read_table(path, "id", "rating")
    assert [(row["id"], row.number("rating")) for row in rows] == [("a", 1.5), ("b", 2)]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (b"id,score\na,1\n", "no header with the columns id, rating"),
        (b"id,rating\n\na,high\n", "line 3: `rating` is 'high'"),
        (b"id,rating\na,1,5\n", "line 2: 3 cells under 2 columns"),
        (b"id,rating\n\xe9,1\n", "not a table in UTF-8"),
    ],
)
def test_a_bad_table_is_refused_with_the_cause(tmp_path, table, cause):
    (path := tmp_path / "table.csv").write_bytes(table)
    with pytest.raises(MienError, match=cause):
        [row.number("rating") for row in read_table(path, "id", "rating")]
