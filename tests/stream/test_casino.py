import json

import msgspec

from mien import Estimate
from tests.support import final, mien
from trainer.corpora import load_corpus


def test_all_of_casino_gives_the_same_profiles_through_kafka_as_through_score(cluster, shared_data, tmp_path):
    sides = load_corpus("casino", shared_data)
    people = {person: number for number, person in enumerate(dict.fromkeys(side.group for side in sides))}
    speakers = {(side.chat, side.speaker): people[side.group] for side in sides}
    chats = {side.chat: side.turns for side in sides}
    assert (len(chats), len(people)) == (1030, 846)
    file = tmp_path / "casino.jsonl"
    file.write_text(
        "".join(
            json.dumps({"conversation": chat, "speaker": speakers[chat, side], "text": text}) + "\n"
            for chat, turns in chats.items()
            for side, text in turns
        )
    )

    scored = mien("score", "--final", "--device", "cpu", file)
    assert (scored.returncode, scored.stderr) == (0, "")
    expected = final(msgspec.json.Decoder(Estimate).decode_lines(scored.stdout))
    assert len(expected) == len(people)
    with cluster.worker():
        assert mien("publish", file, *cluster.flags).returncode == 0
        cluster.assert_arrives_at(expected, seconds=300)
