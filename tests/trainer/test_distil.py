import json
from random import Random

import numpy as np
import torch

from mien import Estimator
from mien.model.bundle import Bundle
from mien.model.torch_backend import load_model
from tests.trainer.support import MANNERS, rated_turns, save_csv
from trainer.cli import main
from trainer.distil import shrunk
from trainer.recipes import Student
from trainer.variations import Variations


def test_a_student_is_smaller_and_learns_its_teachers_vectors(estimator, tmp_path, capsys):
    def vectors(model):
        encoded = model.runner.encode([text for manner in (0, 1) for text in MANNERS[manner]])
        return np.array([np.frombuffer(turn.vector, "<f2") for turn in encoded], float)

    corpus, out = save_csv(tmp_path / "own.csv", rated_turns(60)), tmp_path / "small"
    flags = ["--from=chat-1", f"--corpus={corpus}", f"--out={out}", "--layers=1", "--units=32", "--steps=40"]
    assert main(["distil", "--json", *flags]) == 0
    assert "small" in json.loads(capsys.readouterr().out)[str(corpus)]["rows"]
    student = Estimator(out, "cpu")
    assert (student.config.encoder.num_hidden_layers, student.config.encoder.intermediate_size) == (1, 32)
    assert student.config.digest != estimator.config.digest
    taught, learned = vectors(estimator), vectors(student)
    assert ((taught - learned) ** 2).mean() < 0.3 * taught.var(axis=0).mean()


def test_a_student_as_large_as_its_teacher_starts_as_its_equal():
    teacher = load_model(Bundle())
    student = shrunk(teacher, Student(layers=99, units=9999)).eval()
    tokens, mask = torch.arange(100, 112).view(2, 6), torch.ones(2, 6, dtype=torch.bool)
    torch.testing.assert_close(student.utterance.pool(tokens, mask), teacher.utterance.pool(tokens, mask))


def test_variations_are_seeded_and_reach_beyond_the_given_words(estimator):
    tokenizer = estimator.runner.tokenizer
    embeddings = torch.randn(tokenizer.get_vocab_size(), 4, generator=torch.Generator().manual_seed(0))
    variations = Variations({"own": ["Where is my parcel? It doesn't help."]}, tokenizer, embeddings)
    turns = variations.draw(300, Random(0))
    assert turns == variations.draw(300, Random(0))
    assert all(turn.strip() for turn in turns)
    assert len({word for turn in turns for word in turn.lower().split()}) > 80
