import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from mien import Estimator, MienError, State, Turn
from mien.model import backend
from mien.model.batching import group_by_length, split_into_pieces
from mien.model.buckets import bucket, pad_to
from mien.model.bundle import Bundle
from mien.model.config import Architecture, EncoderConfig
from mien.model.cuda_backend import CudaBackend
from mien.model.cues import CUE_COUNT
from mien.model.hade import Hade
from mien.model.packed import Padding
from mien.model.quantize import round_for_int8
from tests.support import written_turns
from trainer.corpora import load_corpus
from trainer.scoring import scores


@pytest.fixture(scope="module")
def reference():
    return Estimator(device="cpu-fp32")


def assert_close_to_fp32(estimator, reference, turns):
    gaps = np.abs(scores(estimator.score(turns)) - scores(reference.score(turns)))
    assert gaps.max() <= 0.05
    assert gaps.mean() <= 0.01


def test_int8_scores_stay_close_to_fp32(estimator, reference):
    assert "output.dense" in estimator.config.int8_layers
    assert_close_to_fp32(estimator, reference, written_turns(400))


def test_int8_scores_stay_close_to_fp32_on_real_chats(estimator, reference, shared_data):
    chats = load_corpus("casino", shared_data)[::2][-150:]
    turns = [Turn(chat.chat, chat.chat + speaker, text) for chat in chats for speaker, text in chat.turns]
    assert_close_to_fp32(estimator, reference, turns)


def test_int8_scores_do_not_depend_on_the_rest_of_the_batch(estimator):
    turns, state = written_turns(60), State()
    alone = [estimate for turn in turns for estimate in estimator.update(state, [turn])[1]]
    noise = [Turn("noise", "bot", text, role="bot") for text in ["!" * 300, "Ж" * 9, "no " * 900, "\u200b"]]
    assert np.abs(scores(alone) - scores(estimator.score(noise + turns))).max() <= 0.01


def test_half_precision_in_buckets_stays_close_to_fp32(reference):
    """CUDA's code path, on the CPU and so without the graphs."""
    half = Estimator(device="cpu")
    half.runner.backend = CudaBackend(Bundle(), "cpu")
    assert_close_to_fp32(half, reference, written_turns(6))


@pytest.mark.parametrize("architecture", [Architecture(), Bundle().config.architecture], ids=["hade", "chat"])
def test_a_bucket_changes_no_result_and_no_shape_in_it_depends_on_the_data(architecture):
    torch.manual_seed(0)
    model = Hade(EncoderConfig(50, 16, 2, 2, 32, 64), architecture).eval()
    mask = torch.arange(11) < torch.tensor([[11], [1], [4], [9], [2]])
    vectors, own = torch.randn(*mask.shape, architecture.flow_width), torch.rand(mask.shape) < 0.5
    tokens, cues, shape = torch.randint(50, mask.shape), torch.rand(5, CUE_COUNT), bucket(*mask.shape)
    for part, inputs in (model.utterance, (tokens, mask, cues)), (model.flow, (vectors, own, mask)):
        padded = [torch.from_numpy(pad_to(t.numpy(), shape[: 1 if t is cues else 2])) for t in inputs]
        plain, bucketed = part(*inputs), part(*padded, layout=Padding)
        if part is model.utterance:
            plain, bucketed = torch.hstack(plain), torch.hstack(bucketed)
        torch.testing.assert_close(bucketed[:5], plain, atol=1e-5, rtol=0)
        part.to("meta")(
            *(tensor.to("meta") for tensor in padded), layout=Padding
        )  # it has no data to look at


def test_buckets_are_few_and_waste_little():
    shapes = {
        (n, length): bucket(n, length) for length in range(1, 65) for n in range(1, 16_384 // length + 1)
    }
    assert all(n <= rows < 1.5 * n and 0 <= wide - length < 8 for (n, length), (rows, wide) in shapes.items())
    assert len(set(shapes.values())) < 170


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_auto_takes_cuda_in_half_precision(reference):
    estimator = Estimator(device="auto")
    assert estimator.runner.backend.label == "cuda, float16"
    assert_close_to_fp32(estimator, reference, written_turns(400))
    turns, state = written_turns(20), State()  # small graphs, replayed in another order than recorded
    alone = [estimate for turn in turns for estimate in estimator.update(state, [turn])[1]]
    assert np.abs(scores(alone) - scores(estimator.score(turns))).max() <= 0.01


def test_auto_asks_for_cuda_when_there_is_a_driver_and_a_gpu(monkeypatch):
    monkeypatch.setattr(backend.ctypes, "CDLL", lambda name: None)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr("mien.model.cuda_backend.CudaBackend", lambda bundle: "graphs")
    assert backend.open_backend(Bundle(), "auto") == "graphs"


@pytest.mark.parametrize(("device", "cause"), [("cuda", "finds no GPU"), ("tpu", "Unknown device 'tpu'")])
def test_a_device_that_is_not_there_is_refused(monkeypatch, device, cause):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(MienError, match=cause):
        Estimator(device=device)


def test_cpu_serving_does_not_import_torch():
    code = (
        "import sys, mien, stream.commands.serve; mien.Estimator(device='cpu'); print('torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_the_engine_keeps_no_record_of_its_use(tmp_path):
    env = {name: value for name, value in os.environ.items() if not name.startswith(("ORT_", "XDG_"))}
    code = "import mien; mien.Estimator(device='cpu', voice=True)"
    subprocess.run([sys.executable, "-c", code], check=True, env=env | {"HOME": str(tmp_path)})
    assert not list(tmp_path.rglob("*onnxruntime*"))


def test_groups_cover_every_item_once_within_the_budget():
    lengths = np.random.default_rng(0).integers(1, 65, 500).tolist()
    groups = list(group_by_length(lengths, 256))
    assert sorted(index for group in groups for index in group) == list(range(500))
    assert all(len(group) * max(lengths[index] for index in group) <= 256 for group in groups)


def test_a_typed_special_token_stays_text(estimator):
    tokenizer = estimator.runner.tokenizer
    [[piece]] = split_into_pieces(tokenizer, ["a [SEP] b"], 64)
    assert piece.tokens.count(tokenizer.token_to_id("[SEP]")) == 1


@given(st.integers(0, 2**32 - 1), st.sampled_from([6, 48, 384]))
def test_weights_rounded_for_int8_are_close_and_lose_nothing_more_when_stored(seed, width):
    weights = np.random.default_rng(seed).standard_t(4, (16, width)).astype(np.float32)
    rounded = round_for_int8(weights)
    assert np.linalg.norm(rounded - weights) < 0.02 * np.linalg.norm(weights)
    stored = rounded.astype(np.float16).astype(np.float32)
    assert np.linalg.norm(round_for_int8(stored) - rounded) < 0.001 * np.linalg.norm(weights)
