"""Speech as openSMILE's IS09 set describes it: 12 statistics of each of 32 contours. It holds no audio."""

import msgspec
import numpy as np

from mien.model.bundle import Array

FEATURES = 384
FRAMES_PER_SECOND = 100
#: The length of the clips that the model learns from. Shorter sounds add up to one, and longer are cut.
SEGMENT_SECONDS = 10

_MAX, _MIN, _RANGE, _MAX_AT, _MIN_AT, _MEAN, _SLOPE, _OFFSET, _ERROR, _SPREAD, _SKEW, _KURTOSIS = range(12)
#: The contours of energy and of its change: the only ones that the recording's level bears on.
_ENERGY = [0, 16]
_POWER_OF_GAIN = np.array([1, 1, 1, 0, 0, 1, 1, 1, 2, 1, 0, 0])[:, None]


class Sound(msgspec.Struct, frozen=True, array_like=True):
    seconds: float
    #: Little-endian float32, in openSMILE's order, at the level at which it was recorded.
    features: bytes

    @classmethod
    def of(cls, seconds: float, features: Array, gain: float = 1.0) -> "Sound":
        """`gain` takes the features back to the recording's own level."""
        return cls(seconds, _amplified(features.reshape(-1, 12).T, gain).T.astype("<f4").tobytes())

    @property
    def frames(self) -> float:
        return self.seconds * FRAMES_PER_SECOND

    def then(self, other: "Sound") -> "Sound":
        """What openSMILE would find in one sound followed by the other, but for the frames at the seam."""
        first, second, frames = self._table(), other._table(), self.frames + other.frames
        second[[_MAX_AT, _MIN_AT]] += self.frames
        both = np.empty_like(first)
        both[[_MAX, _MAX_AT]] = np.where(first[_MAX] >= second[_MAX], first, second)[[_MAX, _MAX_AT]]
        both[[_MIN, _MIN_AT]] = np.where(first[_MIN] <= second[_MIN], first, second)[[_MIN, _MIN_AT]]
        both[_RANGE] = both[_MAX] - both[_MIN]
        both[_MEAN] = mean = (self.frames * first[_MEAN] + other.frames * second[_MEAN]) / frames
        variance, third, fourth, trend = (
            self.frames * _moments(first, self.frames, mean, -other.frames / 2)
            + other.frames * _moments(second, other.frames, mean, self.frames / 2)
        ) / frames
        both[_SPREAD] = np.sqrt(variance)
        both[_SKEW], both[_KURTOSIS] = third / (variance**1.5 + 1e-60), fourth / (variance**2 + 1e-60)
        both[_SLOPE] = slope = trend / _time_variance(frames)
        both[_OFFSET], both[_ERROR] = mean - slope * (frames - 1) / 2, np.maximum(variance - slope * trend, 0)
        return Sound.of(self.seconds + other.seconds, both.T)

    def levelled(self) -> Array:
        """The features at a mean energy of 1, with time as a share of the sound's length: the MLP's input."""
        table = self._table()
        table = _amplified(table, 1 / (table[_MEAN, 0] + 1e-30))
        table[[_MAX_AT, _MIN_AT]] /= self.frames
        table[_SLOPE] *= self.frames
        return np.asarray(table.T.ravel(), np.float32)

    def _table(self) -> Array:
        """A row for each statistic."""
        return np.frombuffer(self.features, "<f4").reshape(-1, 12).T.astype(np.float64)


def _amplified(table: Array, gain: float) -> Array:
    table = table.astype(np.float64)
    table[:, _ENERGY] *= gain**_POWER_OF_GAIN
    return table


def _moments(table: Array, frames: float, mean: Array, time: float) -> Array:
    """A part's central moments, and its covariance with time, about the middle of the whole."""
    shift, second = table[_MEAN] - mean, table[_SPREAD] ** 2
    third, fourth = table[_SKEW] * second**1.5, table[_KURTOSIS] * second**2
    return np.array(
        [
            second + shift**2,
            third + 3 * shift * second + shift**3,
            fourth + 4 * shift * third + 6 * shift**2 * second + shift**4,
            table[_SLOPE] * _time_variance(frames) + shift * time,
        ]
    )


def _time_variance(frames: float) -> float:
    return (frames**2 - 1) / 12
