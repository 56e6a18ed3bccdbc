from hypothesis import given
from hypothesis import strategies as st

from mien.estimates import Trait
from mien.feed import Update
from rasa_plugin.cache import ProfileCache
from tests.support import HIGH, made_estimate

speakers = st.sampled_from(["a", "b", "'); DROP TABLE profiles; --", "\ud83d"])
traits = st.builds(Trait, *[st.integers(0, 1000).map(lambda n: n / 1000)] * 3)
estimates = st.none() | st.builds(made_estimate, ready=st.booleans(), openness=traits)


@given(st.lists(st.lists(st.builds(Update, speakers, estimates), max_size=4), max_size=4))
def test_it_holds_the_exact_traits_of_each_speakers_latest_estimate(batches):
    cache = ProfileCache()
    for batch in batches:
        cache.apply(batch)
    for speaker, estimate in dict(update for batch in batches for update in batch).items():
        expected = estimate and (estimate.traits if estimate.ready else None, None)
        assert cache.get(speaker) == expected


def test_the_chosen_style_outlasts_an_update_but_not_an_erasure():
    cache, update = ProfileCache(), Update("u", made_estimate(openness=HIGH))
    cache.apply([update])
    cache.note_style("u", "curious")
    cache.apply([update])
    assert cache.get("u").style == "curious"
    cache.apply([Update("u", None)])
    cache.apply([update])
    assert cache.get("u").style is None


def test_an_estimate_that_no_worker_wrote_stops_no_other():
    cache = ProfileCache()
    cache.apply([Update("odd", made_estimate(openness=Trait(1e9, 0, 1))), Update("u", made_estimate())])
    assert cache.get("odd").traits is None
    assert cache.get("u").traits
