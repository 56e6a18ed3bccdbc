from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trainer.recipes import RECIPES
from trainer.rewording import swap_gender
from trainer.sampling import draw_samples


@settings(max_examples=20)
@given(st.integers(), st.sampled_from(list(RECIPES.values())))
def test_every_training_window_is_one_that_could_be_served(written, seed, recipe):
    random = Random(seed)
    speakers = random.sample([example for example in written if len(" ".join(example.said)) > 80], 16)
    for sample in draw_samples(speakers, recipe.architecture, random):
        assert len(sample.windows) == len(sample.shares)
        assert 0 < sum(sample.shares) <= 1
        assert all(window.own[-1] and len(window.texts) <= 20 for window in sample.windows)


@pytest.mark.parametrize(
    ("text", "swapped"),
    [
        ("He told his MOTHER.", "She told her FATHER."),
        ("Here's the theme, son", "Here's the theme, daughter"),
    ],
)
def test_gendered_words_swap_whole_and_keep_their_case(text, swapped):
    assert swap_gender(text) == swapped
