"""What the stages remember and forget, with a crash at any write."""

import json
import random
import time
from datetime import datetime, timezone

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mien import Erase, Estimator, MienError, Turn
from mien.marks import REMEMBERED_IDS, tag
from stream.worker.stages.reports import REPORTS
from stream.worker.state.formats import Position
from stream.worker.state.profiles import PROFILE
from stream.worker.state.tables import Table, compact_daily, open_database
from tests.stream.simulation import PARTITIONS, TOPICS, simulating
from tests.support import ANXIOUS, EXUBERANT, another_model, final, mangled, said, written_turns
from trainer.scoring import scores


@pytest.fixture
def worker(estimator):
    with simulating(estimator) as simulation:
        yield simulation


def chatter(rng, count):
    texts = [*ANXIOUS, *EXUBERANT, "no"]
    turns = [Turn(rng.choice("wxyz"), rng.choice("abc"), rng.choice(texts), id=str(n)) for n in range(count)]
    for _ in range(count // 10):
        turns.insert(rng.randrange(count // 2, count), rng.choice(turns[: count // 2]))
    turns.insert(rng.randrange(count), Erase("c"))
    return turns


@settings(max_examples=25)
@given(st.integers(0, 2**32))
def test_crashes_between_any_two_writes_change_no_profile_and_no_window(estimator, seed):
    rng = random.Random(seed)
    events = chatter(rng, 200)
    with simulating(estimator) as calm, simulating(estimator) as crashing:
        expected = calm.run(events)
        crashing.publish(events)
        for _ in range(40):
            crashing.step(rng.choice(crashing.stages), rng.randint(1, 15))
            if (chance := rng.random()) < 0.35:
                crashing.begin_storing()
            elif chance < 0.5:
                crashing.crash(writes=rng.randrange(40), rewind=rng.random() < 0.1)
        found = crashing.run()
        assert {name: e and e.evidence for name, e in found.items()} == {
            name: e and e.evidence for name, e in expected.items()
        }
        assert np.abs(scores(map(found.get, "ab")) - scores(map(expected.get, "ab"))).max() <= 0.02
        for conversation in "wxyz":
            assert crashing.window(conversation).ids == calm.window(conversation).ids
            assert crashing.window(conversation).pushed == calm.window(conversation).pushed


@pytest.mark.parametrize("stored", [0, 1, 3])
@pytest.mark.parametrize("unstored", [1, 2, 4])
def test_no_crash_undoes_an_erasure(estimator, stored, unstored):
    for writes in range(12):
        with simulating(estimator) as worker:
            events = [*said("u", ANXIOUS), Erase("u"), *said("other", ["Hello"], "u")]
            worker.run(events[:stored])
            worker.publish(events[stored:])
            for stage in worker.stages:
                worker.step(stage, unstored)
            worker.crash(writes)
            assert worker.run()["u"] is None
            assert not any(tag("u") in raw for raw in worker.rows(worker.windows).values())
            assert worker.run(said("u", ["Back again"]))["u"].evidence.turns == 1


def test_a_lagging_partition_brings_back_nothing_after_a_crash_that_stored_half_an_erasure(worker):
    conversations, speakers = worker.stages
    worker.publish(said("u", ANXIOUS[:1]), partition=1)
    worker.publish([Erase("u")])
    worker.step(conversations, only=0)
    worker.step(speakers)
    worker.crash(writes=1)  # the emptied profile, but not the erasure's own row
    worker.step(conversations, size=1, only=1)
    speakers.count(
        (r.partition, report)
        for r in worker.records(TOPICS.evidence)[-1:]
        for report in REPORTS.load(r.value)
    )
    assert worker.run()["u"] is None
    assert worker.run(said("u", ["Back again"]))["u"].evidence.turns == 1


def test_an_erasure_reaches_rows_that_are_still_on_their_way_to_the_table(worker):
    then = datetime.fromtimestamp(time.time() - 60, timezone.utc)
    for events in said("u", ANXIOUS, "c"), [Erase("u")], [Turn("d", "u", "An old turn", time=then)]:
        worker.publish(events)
        for stage in worker.stages:
            worker.step(stage)
        worker.begin_storing()
    assert worker.run()["u"] is None
    assert not any(tag("u") in raw for raw in worker.rows(worker.windows).values())


def test_windows_that_went_through_the_table_read_as_those_in_memory(worker, estimator):
    turns = [Turn("c", "abc"[n % 3], turn.text, id=str(n)) for n, turn in enumerate(written_turns(30)[:90])]
    for turn in turns:
        found = worker.run([turn])
    expected = final(estimator.score(turns))
    assert np.abs(scores(map(found.get, expected)) - scores(expected.values())).max() <= 0.002


def test_evidence_skips_its_topic_only_once_all_that_went_through_it_is_applied(worker):
    for text in ANXIOUS[:2]:
        worker.publish(said("u", [text]))
        worker.step(worker.stages[0])
    assert (len(worker.records(TOPICS.evidence)), worker.estimates()) == (2, {})
    worker.run()
    assert worker.run(said("u", ANXIOUS[2:]))["u"].evidence.turns == 3
    assert len(worker.records(TOPICS.evidence)) == 2


def test_a_copy_counts_once_in_another_partition_or_after_its_window_has_expired(worker):
    turns = [Turn("c", "u", "Hello there", id=str(n)) for n in range(REMEMBERED_IDS)]
    worker.run(turns, partition=0)
    worker.run(turns, partition=1)
    worker.sweep(days=2)
    assert worker.run(turns, partition=0)["u"].evidence.turns == REMEMBERED_IDS


def test_a_crowd_and_a_flood_keep_their_state_and_their_cost_within_bounds(worker):
    def cost(start, count):
        before = worker.changelog_bytes
        for n in range(start, start + count):
            worker.run(
                [Turn("c", "u", f"I think that {'very ' * (n % 7)}{words[n % 90]} is good", id=str(n))]
            )
        return (worker.changelog_bytes - before) / count

    words = sorted({word for turn in written_turns(40) for word in turn.text.split() if word.isalpha()})
    cost(0, 96)
    early = cost(96, 64)
    worker.run(Turn("c", "u", "More", id=f"flood {n}") for n in range(3000))
    assert cost(160, 64) < 1.05 * early < 4000
    assert worker.size(worker.profiles) < 8000
    worker.run(Turn("c", "🙂" * 250 + str(n), "Me too", id=str(n)) for n in range(3000))
    assert worker.size(worker.windows) < 12_000


def test_an_erasure_leaves_no_vector_and_older_events_do_not_bring_the_speaker_back(worker):
    then = datetime.fromtimestamp(time.time() - 60, timezone.utc)
    old = [Turn(f"c-{n}", name, ANXIOUS[n % 3], time=then) for n in range(9) for name in ("gone", "stays")]
    worker.run([*old, Erase("gone")])
    worker.crash(rewind=True)
    worker.run()
    assert worker.run(old[::2])["gone"] is None
    assert [line.speaker for line in worker.window("c-4").lines] == [tag("stays")]
    assert not any(tag("gone") in raw for raw in worker.rows(worker.windows).values())

    worker.sweep(days=2)
    worker.crash(rewind=True)
    assert worker.run()["gone"] is None
    assert not any(tag("gone") in raw for raw in worker.rows(worker.windows).values())
    assert worker.run(said("gone", ["Hello again"]))["gone"].evidence.turns == 1


def test_an_erasure_is_written_again_after_a_day_and_then_holds_no_name(worker):
    worker.run([*said("someone", ANXIOUS), Erase("someone")])
    tombstones = len(worker.records(TOPICS.estimates))
    for days in 0.9, 1.1, 1.2:
        worker.sweep(days)
    assert [record.value for record in worker.records(TOPICS.estimates)[tombstones:]] == [None]
    assert not any(b"someone" in key + raw for (_, key), raw in worker.rows(worker.profiles).items())


def test_windows_expire_after_a_day_and_profiles_after_ninety_and_nothing_is_left(worker):
    ancient = datetime(2001, 1, 1, tzinfo=timezone.utc)  # idleness goes by the worker's clock
    crowd = [Turn(str(n), str(n), "Hello there", time=ancient) for n in range(900)]
    worker.run([*crowd, *(Turn("c", "u", "Hi", id=str(n)) for n in range(70)), Erase("7")])
    worker.sweep(days=0.99)
    assert worker.window("c").lines
    worker.sweep(days=1.01)
    assert len(worker.rows(worker.windows)) == PARTITIONS  # the erasure
    worker.sweep(days=89.9)
    assert sum(map(bool, worker.estimates().values())) == 900
    worker.sweep(days=90.1)
    assert not any(worker.estimates().values())
    assert worker.rows(worker.windows) == worker.rows(worker.profiles) == {}


def test_after_a_change_of_model_old_vectors_are_dropped_and_profiles_survive(worker, tmp_path):
    before = worker.run(said("u", ANXIOUS))["u"]
    worker.use(Estimator(another_model(tmp_path), "cpu"))
    after = worker.run(said("u", ["Is it here yet?"]))["u"]
    assert (after.model, after.evidence.turns, after.ready) == ("another", 4, True)
    assert after.traits["neuroticism"].score == pytest.approx(before.traits["neuroticism"].score, abs=0.2)
    assert len(worker.window("u").lines) == 1
    assert worker.size(worker.windows) < 600


@pytest.mark.parametrize("failure", ["raises", "gives no number"])
def test_a_model_error_fails_only_its_turn_and_quotes_nothing(worker, estimator, monkeypatch, failure):
    backend, poison = estimator.runner.backend, estimator.runner.tokenizer.token_to_id("snake")
    encode = backend.encode

    def poisoned(tokens, mask, cues):
        vectors, affect = encode(tokens, mask, cues)
        if failure == "raises" and poison in tokens:
            raise RuntimeError("cannot read the snake")
        return np.where((tokens == poison).any(axis=1, keepdims=True), np.nan, vectors), affect

    monkeypatch.setattr(backend, "encode", poisoned)
    found = worker.run(said("u", [*ANXIOUS, "A snake!", *EXUBERANT]))["u"]
    *_, expected = estimator.score(said("u", ANXIOUS + EXUBERANT))
    assert (found.evidence, found.traits) == (expected.evidence, expected.traits)
    [reason] = worker.reasons()
    assert reason.startswith("the model failed on this turn")
    assert "snake" not in reason


def test_a_model_that_fails_on_everything_rejects_nothing(worker, estimator, monkeypatch):
    monkeypatch.setattr(estimator.runner.backend, "read", lambda *_: 1 / 0)
    with pytest.raises(MienError, match="fails on every turn"):
        worker.run(said("u", ANXIOUS))
    monkeypatch.undo()
    worker.crash()
    assert (worker.run()["u"].evidence.turns, worker.reasons()) == (3, [])


def test_every_fuzzed_record_is_counted_or_rejected_without_its_words(worker):
    rng, odd = (
        random.Random(0),
        ["\x00\x7f\ufffe", "\U0010ffff", "İ\u0345ß", "\u202e\u200d", "swordfish", 1e30, -1],
    )
    base = {
        "conversation": "c",
        "speaker": "u",
        "text": "I like swordfish",
        "role": "user",
        "time": "2027-01-01",
    }
    records = [json.dumps(base | {rng.choice(list(base)): rng.choice(odd)}).encode() for _ in range(500)]
    records += [mangled(rng, json.dumps(base).encode()) for _ in range(4000)]
    counted = sum(estimate.evidence.turns for estimate in worker.run(records).values())
    assert counted > 300
    assert counted + len(worker.reasons()) == len(records)
    assert not any("swordfish" in reason for reason in worker.reasons())


def test_a_recreated_topics_low_offsets_are_not_taken_for_a_replay():
    position = Position(offset=900, time=100.0)
    assert not position.advance_to(Position(3, 50.0))
    assert position.advance_to(Position(0, 200.0))
    assert position.advance_to(Position(1, 200.0))


def test_state_of_a_later_format_is_refused_and_junk_is_told_from_it():
    with pytest.raises(MienError, match=r"format 2.*Upgrade"):
        PROFILE.load(b"mien\x02\x80")
    with pytest.raises(msgspec.DecodeError):
        PROFILE.load(b"mien")


def test_workers_share_a_data_folder_and_a_damaged_one_is_emptied(tmp_path):
    with open_database(tmp_path) as first, open_database(tmp_path) as second:
        assert first.path() != second.path()
        Table(first, "t", []).apply(0, [(b"key", b"value")], 1)
    with open_database(tmp_path) as again:
        assert Table(again, "t", []).get(0, b"key") == b"value"
    for manifest in tmp_path.glob("0/MANIFEST-*"):
        manifest.write_bytes(b"damaged")
    with open_database(tmp_path) as mended:
        assert (mended.path().endswith("0"), Table(mended, "t", []).checkpoint(0)) == (True, None)


def test_the_daily_compaction_takes_deleted_rows_off_the_disk(tmp_path):
    def on_disk():
        return any(secret in file.read_bytes() for file in tmp_path.glob("0/*"))

    secret = random.Random(0).randbytes(64)
    with open_database(tmp_path) as database:
        table = Table(database, "t", [])
        table.apply(0, [(b"key", secret)], 1)
        database.flush()
        table.apply(0, [(b"key", None)], 2)
        assert on_disk()
        compact_daily(database)
        assert not on_disk()
