import json

import numpy as np
import pytest

from mien import TRAITS, MienError
from trainer.corpora import load_corpus

CHAT = {"id": 1, "turns": [["u", "Hi"]], "traits": {"u": dict.fromkeys(TRAITS, 5)}}


@pytest.mark.parametrize(("name", "sides"), [("persuasion-for-good", 2027), ("casino", 2060)])
def test_self_reports_point_the_right_way(shared_data, name, sides):
    examples = load_corpus(name, shared_data)
    assert len(examples) == sides
    assert not any(text == "Submit-Deal" for example in examples for _, text in example.turns)
    # In every population, neuroticism goes against conscientiousness.
    assert np.corrcoef(np.transpose([example.traits for example in examples]))[1, 4] < -0.2


def test_a_person_held_out_of_their_corpus_is_held_out_of_the_impressions_too(shared_data):
    sides = load_corpus("casino", shared_data) + load_corpus("persuasion-for-good", shared_data)
    held_out = {(side.chat, side.speaker): side.held_out for side in sides}
    rated = load_corpus("impressions", shared_data)
    assert all(held_out.get((side.chat, side.speaker), side.held_out) == side.held_out for side in rated)
    assert 0.1 < np.mean([side.held_out for side in rated]) < 0.25


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"traits": {"u": {"openness": 5}}}, "no rating for conscientiousness"),
        ({"traits": {"u": dict.fromkeys(TRAITS, 50)}}, "<= 9"),
        ({"turns": [["bot", "Hi"]]}, "rated but has no turn"),
    ],
)
def test_a_bad_rated_chat_is_named_by_line(tmp_path, change, cause):
    path = tmp_path / "own.jsonl"
    path.write_text(f"{json.dumps(CHAT)}\n\n{json.dumps(CHAT | change)}\n")
    with pytest.raises(MienError, match=f"line 3: .*{cause}"):
        load_corpus(str(path), None)
