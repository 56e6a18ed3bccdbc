import pytest
import torch
from transformers import BertConfig, BertModel, PreTrainedTokenizerFast

from mien.substance import measure
from trainer.corpora import load_corpus


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory, estimator):
    """A random BERT in a folder, so that training needs no hub."""
    folder = tmp_path_factory.mktemp("encoder")
    tokenizer = estimator.runner.tokenizer
    PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 48}
    BertModel(
        BertConfig(vocab_size=tokenizer.get_vocab_size(), initializer_range=0.15, **sizes)
    ).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="session")
def tiny_data(tmp_path_factory):
    """Made-up files in the layouts of EmoBank and VADER."""
    folder = tmp_path_factory.mktemp("data")
    rows = [
        f"{split},{valence},3,{valence},{text}"
        for split in ("train", "test")
        for valence, text in [(5, "great"), (1, "awful"), (3, "table")]
    ]
    for name, lines in {
        "emobank/emobank.csv": ["split,V,A,D,text", *rows],
        "vader/vader_lexicon.txt": ["great\t3.0\t0.5", "awful\t-2.0\t0.5"],
    }.items():
        (folder / name).parent.mkdir()
        (folder / name).write_text("\n".join(lines))
    return str(folder)


@pytest.fixture(scope="session")
def written():
    """As `fit` would train on it."""
    return [e for e in load_corpus("written", None) if any(measure(text).weight for text in e.said)]
