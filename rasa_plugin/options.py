"""What a bot's author chooses, in `config.yml` or on the action. Connection settings are not among them:
Rasa would freeze those into the model."""

from collections.abc import Mapping
from dataclasses import fields, replace
from difflib import get_close_matches
from typing import Annotated, Any, Literal

import msgspec

from mien.errors import MienError
from mien.settings import Settings, variable
from mien.style import DEFAULT_STYLES, Style, StylePolicy

STYLE_SLOT = "style"
#: Filled too, if the domain has it.
INSTRUCTION_SLOT = "style_instruction"
#: What `MIEN_STYLE` and the previews call the default wording.
DEFAULT = "default"
#: The options that the worker's bridge needs too, as settings.
SHARED = ("speaker_metadata", "consent_metadata", "consent_slot", "audio_metadata")

_Name = Annotated[str, msgspec.Meta(min_length=1)]


class Options(msgspec.Struct, frozen=True):
    mode: Literal["adapt", "shadow"] = "adapt"
    holdout: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.0
    styles: dict[str, Style] = msgspec.field(default_factory=DEFAULT_STYLES.copy)
    threshold: float = StylePolicy.threshold
    hysteresis: float = StylePolicy.hysteresis
    speaker_metadata: _Name | None = None
    consent_metadata: _Name | None = None
    consent_slot: _Name | None = None
    audio_metadata: _Name | None = None

    def policy(self) -> StylePolicy:
        return StylePolicy(self.styles, self.threshold, self.hysteresis)

    def over(self, settings: Settings) -> Settings:
        return replace(settings, **{name: value for name in SHARED if (value := getattr(self, name))})


def parse_options(given: Mapping[str, Any]) -> Options:
    """A misspelt option is refused: ignoring `consent_slot` for a typo would publish without consent."""
    try:
        _refuse_unknown(given, Options.__struct_fields__)
        if "styles" in given:
            given = {**given, "styles": _parse_styles(given["styles"])}
        options = msgspec.convert(given, Options, strict=False)  # Rasa expands ${VARIABLES} to text
        options.policy()
    except (msgspec.ValidationError, MienError) as error:
        raise MienError(f"Mien's options are wrong: {error}") from None
    return options


def _parse_styles(given: object) -> dict[str, Style]:
    """A name with no definition is one of the built-in styles."""
    styles = {}
    for name, body in msgspec.convert(given, dict[str, dict[str, Any] | None]).items():
        try:
            if name == DEFAULT:
                raise MienError("that name stands for no style.")
            if body is None:
                _refuse_unknown([name], tuple(DEFAULT_STYLES))
                styles[name] = DEFAULT_STYLES[name]
            else:
                _refuse_unknown(body, tuple(spec.name for spec in fields(Style)))
                styles[name] = msgspec.convert(body, Style, strict=False)
        except (msgspec.ValidationError, MienError) as error:
            raise MienError(f"in the style `{name}`, {error}") from None
    return styles


def _refuse_unknown(names: Any, known: tuple[str, ...]) -> None:
    for name in names:
        if name in known:
            continue
        if name in {spec.name for spec in fields(Settings)}:
            raise MienError(f"`{name}` would be frozen into the model. Set {variable(name)} instead.")
        raise MienError(f"`{name}` is unknown. {suggestion(str(name), known)}")


def suggestion(name: str, known: tuple[str, ...]) -> str:
    close = get_close_matches(name, known, n=1)
    return f"Did you mean `{close[0]}`?" if close else f"Choose from {', '.join(known)}."
