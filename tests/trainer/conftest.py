import json

import pytest
import torch
from transformers import BertConfig, BertModel, PreTrainedTokenizerFast

from mien.substance import measure
from trainer import cache
from trainer.cli import main
from trainer.corpora import load_corpus
from trainer.features.liwc import FROM_EMPATH


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory, estimator):
    """A random BERT in a folder, so that training needs no hub."""
    folder = tmp_path_factory.mktemp("encoder")
    tokenizer = estimator.runner.tokenizer
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, cls_token="[CLS]", sep_token="[SEP]").save_pretrained(
        folder
    )
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 48}
    BertModel(
        BertConfig(vocab_size=tokenizer.get_vocab_size(), initializer_range=0.15, **sizes)
    ).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="session")
def tiny_data(tmp_path_factory):
    """Made-up files in the layouts of EmoBank and the lexicons."""
    folder = tmp_path_factory.mktemp("data")
    rows = [
        f"{split},{valence},3,{valence},{text}"
        for split in ("train", "test")
        for valence, text in [(5, "great"), (1, "awful"), (3, "table")]
    ]
    for name, lines in {
        "emobank/emobank.csv": ["split,V,A,D,text", *rows],
        "vader/vader_lexicon.txt": ["great\t3.0\t0.5", "awful\t-2.0\t0.5"],
        "nrc-vad/NRC-VAD-Lexicon.txt": [
            "Word\tValence\tArousal\tDominance",
            *("party\t0.9\t0.8\t0.6", "quiet\t0.7\t0.1\t0.3", "alone\t0.2\t0.3\t0.2", "null\t0.3\t0.2\t0.1"),
        ],
        "dal/DAL_v2009.csv": ["word,pleasantness,activation,imagery", "party,3,3,2", "quiet,2,1,1"],
        "empath/categories.tsv": [f"{name}\t{name}" for name in FROM_EMPATH.split()],
    }.items():
        (folder / name).parent.mkdir()
        (folder / name).write_text("\n".join(lines))
    return str(folder)


@pytest.fixture(scope="session")
def written():
    """As `fit` would train on it."""
    return [e for e in load_corpus("written", None) if any(measure(text).weight for text in e.said)]


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setattr(cache, "user_cache_path", lambda _: tmp_path_factory.getbasetemp() / "cache")


@pytest.fixture
def experiment(tiny_encoder, tiny_data, tmp_path, capsys):
    """Runs a command on the tiny encoder and lexicons, and returns its JSON."""

    def experiment(*words):
        common = ["--data", tiny_data, "--encoder", tiny_encoder, "--out", tmp_path / "run", "--json"]
        assert main([str(word) for word in (words[0], *common, *words[1:])]) == 0, capsys.readouterr().err
        return json.loads(capsys.readouterr().out)

    return experiment
