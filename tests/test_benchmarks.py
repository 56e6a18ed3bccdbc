"""The benchmark's own logic. Nothing here is timed."""

import numpy as np
import torch

from benchmarks import peers
from benchmarks.workloads import stream
from mien.model.batching import pad, split_into_pieces
from mien.model.bundle import Bundle
from mien.model.torch_backend import load_model
from tests.support import ANXIOUS, said


def test_a_stream_interleaves_whole_chats_and_repeats_them_under_new_names():
    turns = stream([[("user", "a"), ("bot", "b")], [("user", "c")]], 7, concurrent=2, bots=True)
    assert [(turn.conversation[-1], turn.text, turn.role[0]) for turn in turns] == list(
        zip("0102324", "acbacba", "uubuubu", strict=True)
    )


def test_the_peer_for_cuda_runs_the_very_same_encoder(estimator, tmp_path):
    pieces = split_into_pieces(estimator.runner.tokenizer, ANXIOUS, 64)
    with torch.no_grad():
        ours = load_model(Bundle()).utterance.pool(*map(torch.from_numpy, pad([p.tokens for [p] in pieces])))
    theirs = peers.sentence_transformer(Bundle(), tmp_path, "cpu")(said("u", ANXIOUS))
    assert np.abs(theirs - ours.numpy()).max() < 0.02
