import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mien import TRAITS, MienError
from tests.trainer.support import rated_turns, save_csv
from trainer.corpora import load_corpus
from trainer.experiments.loading import load_dataset


def read(path, content=None):
    if content is not None:
        path.write_text(content)
    return [replace(example, corpus="") for example in load_corpus(str(path), None)]


def test_json_lines_and_a_spreadsheets_csv_give_the_same_examples(tmp_path):
    rows = rated_turns(12, openness=2.5)
    clean = read(save_csv(tmp_path / "clean.csv", rows))
    assert [(e.chat, e.speaker, len(e.turns), len(e.said)) for e in clean[:2]] == [
        ("c0", "u0", 3, 2),
        ("c1", "u1", 3, 2),
    ]

    saved = save_csv(
        tmp_path / "saved.csv", [{k.title(): v for k, v in r.items()} for r in rows], delimiter=";"
    )
    messy = (
        "\ufeffRatings, by speaker\n\n"
        + saved.read_text().replace("2.5", "2,5").replace("yes", "TRUE")
        + ";;\n"
    )
    nested = [
        {k: v for k, v in r.items() if k not in TRAITS} | {"traits": {t: r[t] for t in TRAITS}} for r in rows
    ]
    assert read(saved, messy) == clean
    for objects in rows, nested:
        assert read(tmp_path / "own.jsonl", "\n\n".join(map(json.dumps, objects))) == clean


@given(st.lists(st.integers(1, 7), min_size=2, max_size=9), st.integers(1, 50), st.integers(-90, 90))
def test_the_scale_does_not_matter_and_stability_is_neuroticism_reversed(
    tmp_path_factory, scores, step, shift
):
    def labels(column, values):
        rows = [{"speaker": n, "text": "Hi", column: value} for n, value in enumerate(values)]
        return [e.traits[4] for e in read(save_csv(tmp_path_factory.getbasetemp() / "scale.csv", rows))]

    expected = labels("neuroticism", scores)
    assert labels("NEU", [score * step / 10 + shift for score in scores]) == expected
    assert labels("Emotional Stability", [8 - score for score in scores]) == expected


def test_a_speakers_one_label_holds_everywhere_and_differing_ones_stay_with_their_conversation(tmp_path):
    table = "conversation,speaker,text,openness\n1,a,x,1\n2,a,x,NA\n1,b,x,2\n2,b,x,3\n2,b,x,5\n3,b,x,\n3,c,x,"
    found = {(e.chat, e.speaker): e.traits[0] for e in read(tmp_path / "own.csv", table)}
    assert found == pytest.approx(
        {("1", "a"): 1 / 6, ("2", "a"): 1 / 6, ("1", "b"): 3 / 6, ("2", "b"): 5 / 6}
    )


def test_other_columns_are_never_taken_for_a_trait(tmp_path):
    table = 'n,speaker,text,"Notes, if any",openness,extraversion\n1,a,Hi,,1,NaN\n2,b,Hi,,2,NaN'
    np.testing.assert_equal(read(tmp_path / "own.csv", table)[1].traits, [0.75, *[np.nan] * 4])


def test_a_speaker_in_a_crowd_keeps_only_the_turns_around_their_own(tmp_path):
    rows = [{"conversation_id": 1, "speaker": n, "text": f"turn {n}", "openness": n} for n in range(300)]
    middle = read(save_csv(tmp_path / "channel.csv", rows))[150]
    assert [text for _, text in middle.turns] == [f"turn {n}" for n in range(130, 170)]


def test_a_manifest_of_cxd_has_an_example_for_each_turn_and_a_group_for_each_speaker(tmp_path):
    (folder := tmp_path / "cxd" / "wav").mkdir(parents=True)
    (folder / "1.wav").touch()
    lines = [
        "speaker,audio_path,text,O,C,E,A,N",
        *(f"p{n // 2},wav\\1.wav,um yes,{n // 2},1,1,1,1" for n in range(8)),
    ]
    (folder.parent / "manifest.csv").write_text("\n".join(lines))
    dataset = load_dataset("cxd", str(tmp_path))
    assert dataset.groups.tolist() == [0, 0, 1, 1, 2, 2, 3, 3]
    assert dataset.labels[:, 0].tolist() == [0] * 4 + [1] * 4
    assert dataset.examples[0].recordings == (folder / "1.wav",)


def test_mypersonality_is_read_as_it_was_published(tmp_path):
    header = '"#AUTHID","STATUS",sEXT,sNEU,sAGR,sCON,sOPN,cEXT,cNEU,cAGR,cCON,cOPN,DATE,NETWORKSIZE'
    rows = [
        'a,"it\u2019s late,\nagain",2,3,3,3,4,n,y,n,n,y,06/19/09 03:21 PM,180',
        "a,hi,2,3,3,3,4,n,y,n,n,y,,180",
    ]
    rows.append("b,yo,4,1,4,4,2,y,n,y,y,n,,9")
    (tmp_path / "mypersonality").mkdir()
    (path := tmp_path / "mypersonality/mypersonality_final.csv").write_text(
        "\n".join([header, *rows]), "cp1252"
    )
    for dataset in load_dataset("mypersonality", str(tmp_path)), load_dataset(str(path), None):
        assert (dataset.name, dataset.groups.tolist()) == ("mypersonality", [0, 0, 1])
        np.testing.assert_equal(dataset.labels[1:], [[1, 0, 0, 0, 1], [0, 1, 1, 1, 0]])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("who,text,openness\na,Hi,3", "no header with the columns speaker, text or audio_path"),
        ("speaker,text,openness\n", "no turns"),
        ("speaker,text,mood\na,Hi,3", "has no labels"),
        ("speaker,text,openness\na,Hi,3\n,Hi,3", "line 3: `speaker` is missing"),
        ("speaker,text,openness\na,Hi,very", "line 2: `openness` is 'very'"),
        ("speaker,text,openness\na,Hi,yes\nb,Hi,4", "line 3: `openness` is a score here"),
        ('speaker,text,openness\na,"Hi,3\nb,Hi,4', "line 2: not valid CSV"),
        ("speaker,text,openness,Openness\na,Hi,3,4", "more than one `openness`"),
        ("speaker,text,neu,stability\na,Hi,3,4", "gives neuroticism twice"),
        ("speaker,audio_path,openness\na,gone.wav,3", "line 2: there is no file"),
        ("speaker,role,text,openness\na,judge,Hi,3", "`role` is 'judge'"),
        ("speaker,text,openness\na," + "x" * 50_001 + ",3", "line 2: `text` is longer than 50,000"),
        ('{"speaker": "a", "text": "\\ud800", "openness": NaN}', "line 1: not UTF-8"),
        ('[{"speaker": "a"}]', "JSON array"),
        ('{"speaker": "a", "text": "Hi", "o": 1}\n{"speaker"', "line 2"),
        ('{"speaker": "a", "text": ["Hi"], "o": 1}', "`text` must be a string"),
        ('{"o": ' + "[" * 100_000, "line 1"),
    ],
    ids=lambda value: value[:40],
)
def test_a_bad_file_names_its_line_and_the_cause(tmp_path, content, cause):
    with pytest.raises(MienError, match=cause):
        read(tmp_path / "own.csv", content)
