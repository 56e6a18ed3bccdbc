import numpy as np
import opensmile
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import kurtosis, skew

from mien.voice.decoding import RATE
from mien.voice.features import describe
from mien.voice.is09 import Extractor
from mien.voice.sound import FEATURES, Sound
from tests.sounds import QUICK

SMILE = opensmile.Smile(opensmile.FeatureSet.IS09, opensmile.FeatureLevel.Functionals)


def sound_of(contours):
    """IS09's statistics, written out."""
    time = np.arange(len(contours))
    slope, offset = np.polyfit(time, contours, 1)
    error = ((contours - np.outer(time, slope) - offset) ** 2).mean(axis=0)
    extremes = [f(contours, axis=0) for f in (np.max, np.min, np.ptp, np.argmax, np.argmin, np.mean)]
    shape = [contours.std(axis=0), skew(contours), kurtosis(contours, fisher=False)]
    return Sound.of(len(contours) / 100, np.transpose([*extremes, slope, offset, error, *shape]))


@given(st.integers(10, 290), st.integers(0, 1000))
def test_two_sounds_join_into_the_statistics_of_the_whole(cut, seed):
    contours = np.random.default_rng(seed).gamma(2, size=(300, 32)) + np.linspace(0, 3, 300)[:, None]
    joined = sound_of(contours[:cut]).then(sound_of(contours[cut:]))
    assert joined.levelled() == pytest.approx(sound_of(contours).levelled(), rel=1e-3, abs=1e-3)


def test_those_are_opensmiles_384_features_in_its_order():
    names = SMILE.feature_names
    statistics = "max min range maxPos minPos amean linregc1 linregc2 linregerrQ stddev skewness kurtosis"
    assert [name.rpartition("_")[2] for name in names] == statistics.split() * (FEATURES // 12)
    assert [number for number, name in enumerate(names[::12]) if "energy" in name] == [0, 16]
    whole, joined = describe(QUICK), describe(QUICK[: 4 * RATE]).then(describe(QUICK[4 * RATE :]))
    assert joined.levelled()[9::12] == pytest.approx(whole.levelled()[9::12], rel=0.1)


def test_a_reused_engine_gives_what_opensmile_gives_and_full_scale_does_not_wrap(monkeypatch):
    monkeypatch.setattr("mien.voice.is09._RUNS", 2)
    extractor = Extractor()
    for sound in QUICK, QUICK[:RATE] / 2, QUICK[: 2 * RATE], (10 * QUICK).clip(-1, 1):
        assert np.array_equal(extractor.features(sound), SMILE(sound.clip(-1, 32767 / 32768), RATE).ravel())
