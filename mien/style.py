"""From an estimate to the name of a wording style."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from mien.errors import MienError
from mien.estimates import TRAITS, Estimate


@dataclass(frozen=True)
class Style:
    """Fits a speaker who is clearly high on any trait in `high`, or clearly low on any in `low`."""

    high: tuple[str, ...] = ()
    low: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if unknown := sorted({*self.high, *self.low} - {*TRAITS}):
            raise MienError(f"Unknown traits {unknown}: choose from {', '.join(TRAITS)}.")

    def support(self, estimate: Estimate) -> float:
        """How far from the median the cautious end of the best-fitting interval lies, as a percentile."""
        ends = [estimate.traits[trait].low for trait in self.high]
        ends += [1 - estimate.traits[trait].high for trait in self.low]
        return max(ends, default=0.0)


DEFAULT_STYLES = {
    "reassuring": Style(high=("neuroticism",)),
    "warm": Style(high=("extraversion", "agreeableness")),
    "direct": Style(low=("extraversion", "agreeableness")),
    "detailed": Style(high=("conscientiousness",)),
    "curious": Style(high=("openness",)),
}


@dataclass(frozen=True)
class StylePolicy:
    """Chooses the best-supported style, once a whole interval lies beyond `threshold`."""

    styles: Mapping[str, Style] = field(default_factory=DEFAULT_STYLES.copy)
    threshold: float = 0.6
    #: The head start of the style in use, so that one turn does not switch the tone back and forth.
    hysteresis: float = 0.15

    def choose(self, estimate: Estimate | None, current: str | None = None) -> str | None:
        """The style's name, or None for the default wording."""
        if estimate is None or not estimate.ready:
            return None
        support = {name: style.support(estimate) for name, style in self.styles.items()}
        if current in support:
            support[current] += self.hysteresis
        fitting = [name for name in support if support[name] >= self.threshold]
        return max(fitting, key=support.__getitem__, default=None)
