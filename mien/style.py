"""From an estimate to the name of a wording style."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from mien.errors import MienError
from mien.estimates import TRAITS, Estimate, Trait


@dataclass(frozen=True)
class Style:
    """Fits a speaker who is clearly high on a trait in `high`, or clearly low on one in `low`."""

    high: tuple[str, ...] = ()
    low: tuple[str, ...] = ()
    #: With "all", every one of those traits must fit.
    match: Literal["any", "all"] = "any"
    #: In place of the policy's.
    threshold: float | None = None
    #: One line for the prompt of a language model that words the reply.
    instruction: str | None = None

    def __post_init__(self) -> None:
        if unknown := sorted({*self.high, *self.low} - {*TRAITS}):
            raise MienError(f"Unknown traits {unknown}: choose from {', '.join(TRAITS)}.")
        if not self.high and not self.low:
            raise MienError("A style needs a trait in `high` or `low`.")
        if self.match not in ("any", "all"):
            raise MienError(f"`match` is {self.match!r}; it must be any or all.")
        _check_share("threshold", self.threshold or 0)

    def support(self, traits: Mapping[str, Trait]) -> float:
        """How far out the cautious end of the deciding interval lies, as a percentile."""
        ends = [traits[trait].low for trait in self.high] + [1 - traits[trait].high for trait in self.low]
        return max(ends) if self.match == "any" else min(ends)


def _check_share(name: str, value: float) -> None:
    if not 0 <= value < 1:
        raise MienError(f"`{name}` is {value}; it must be from 0 up to 1, such as 0.6.")


DEFAULT_STYLES = {
    "reassuring": Style(
        high=("neuroticism",),
        instruction="Sound calm and reassuring, but change no facts and make no new promises.",
    ),
    "warm": Style(
        high=("extraversion", "agreeableness"),
        instruction="Sound warm, friendly and upbeat, but change no facts.",
    ),
    "direct": Style(
        low=("extraversion", "agreeableness"),
        instruction="Be brief and to the point, with no small talk, but leave out no facts.",
    ),
    "detailed": Style(
        high=("conscientiousness",),
        instruction="Be precise and orderly, and spell out each step, but add no facts.",
    ),
    "curious": Style(
        high=("openness",),
        instruction="Sound lively and invite questions, but add no facts.",
    ),
}


@dataclass(frozen=True)
class StylePolicy:
    """Chooses the best-supported style, once a whole interval lies beyond `threshold`."""

    #: Of styles with equal support, the first wins.
    styles: Mapping[str, Style] = field(default_factory=DEFAULT_STYLES.copy)
    threshold: float = 0.6
    #: The head start of the style in use, so that one turn does not switch the tone back and forth.
    hysteresis: float = 0.15

    def __post_init__(self) -> None:
        _check_share("threshold", self.threshold)
        _check_share("hysteresis", self.hysteresis)

    def choose(self, estimate: Estimate | None, current: str | None = None) -> str | None:
        """The style's name, or None for the default wording."""
        return self.fit(estimate.traits, current) if estimate and estimate.ready else None

    def fit(self, traits: Mapping[str, Trait], current: str | None = None) -> str | None:
        """`choose`, for the traits of an estimate that is known to be ready."""
        fitting = {}
        for name, style in self.styles.items():
            support = style.support(traits) + self.hysteresis * (name == current)
            if support >= (self.threshold if style.threshold is None else style.threshold):
                fitting[name] = support
        return max(fitting, key=fitting.__getitem__, default=None)

    def instruction(self, style: str | None) -> str | None:
        """The line that tells a language model how to word a reply. The default wording has none."""
        return self.styles[style].instruction if style and style in self.styles else None
