"""What Rasa would answer in each style, by its own rules for choosing a variant."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from rasa.core.nlg.generator import ResponseVariationFilter

from rasa_plugin.check.bot import Bot
from rasa_plugin.options import DEFAULT, STYLE_SLOT, suggestion

Variant = dict[str, Any]


class Situation(NamedTuple):
    """All besides the style that decides among a response's variants."""

    channel: str | None
    slots: dict[str, Any]

    def __str__(self) -> str:
        where = f" on {self.channel}" if self.channel else ""
        return where + "".join(f" with {name}={value}" for name, value in self.slots.items())


def problems(bot: Bot) -> Iterator[str]:
    styles, slots = tuple(bot.options.styles), tuple(slot.name for slot in bot.domain.slots)
    for name, variants in bot.domain.responses.items():
        for slot in sorted({slot for variant in variants for slot in _conditions(variant)}):
            if slot not in (*slots, STYLE_SLOT):
                yield f"{name} tests the slot `{slot}`, which is missing. {suggestion(slot, slots)}"
        for style in sorted(_styles(variants) - {style.casefold() for style in styles}):
            advice = "For the default, give no condition." if style == DEFAULT else suggestion(style, styles)
            yield f"{name} has a variant for the unknown style `{style}`. {advice}"
        for situation in _situations(variants):
            yield from _gaps(bot, name, situation)


def notes(bot: Bot) -> Iterator[str]:
    written = _styles([variant for variants in bot.domain.responses.values() for variant in variants])
    if unused := [style for style in bot.options.styles if style.casefold() not in written]:
        yield (
            f"No response has a variant for {', '.join(unused)}. "
            "With only the others under `styles:`, such a user gets the next style that fits."
        )


def previews(bot: Bot) -> Iterator[str]:
    styles = [None, *bot.options.styles]
    width = max(len(style or DEFAULT) for style in styles)
    for name, variants in bot.domain.responses.items():
        for situation in _situations(variants):
            yield f"{name}{situation}"
            default = _answers(bot, name, situation, None)
            for style in styles if _styles(variants) else [None]:
                answers = _answers(bot, name, situation, style)
                wordings = [_wording(answer) for answer in answers] or ["(no answer)"]
                label = (style or DEFAULT) if _styles(variants) else "any style"
                mark = "  (the default)" if style and answers and answers == default else ""
                yield from (f"  {label:<{width}}  {wording}{mark}" for wording in wordings)
            yield ""


def _gaps(bot: Bot, name: str, situation: Situation) -> Iterator[str]:
    answers = {style: _answers(bot, name, situation, style) for style in bot.options.styles}
    variants = bot.domain.responses[name]
    styled = any(_situation(variant) == situation for variant in variants if _styles([variant]))
    default = _answers(bot, name, situation, None)
    if styled and not (default and all(answers.values())):
        yield f"{name} has no default{situation}, so the bot may say nothing. Add an unconditional variant."
    elsewhere = situation._replace(channel=None)
    if hidden := [
        style
        for style, found in answers.items()
        if _styles(_answers(bot, name, elsewhere, style)) and not _styles(found)
    ]:
        yield (
            f"{name} ignores the style{situation}: that channel's own variant hides {', '.join(hidden)}. "
            f"Repeat those variants with `channel: {situation.channel}`."
        )


def _answers(bot: Bot, name: str, situation: Situation, style: str | None) -> list[Variant]:
    slots = situation.slots | {STYLE_SLOT: style}
    return list(
        ResponseVariationFilter(bot.domain.responses).responses_for_utter_action(
            name, situation.channel or "", slots
        )
    )


def _situations(variants: list[Variant]) -> list[Situation]:
    own = [_situation(variant) for variant in variants]
    channels = dict.fromkeys(situation.channel for situation in own)
    found = [Situation(channel, s.slots) for channel in channels for s in own if s.channel in (None, channel)]
    return [situation for place, situation in enumerate(found) if situation not in found[:place]]


def _situation(variant: Variant) -> Situation:
    others = {slot: value for slot, value in _conditions(variant).items() if slot != STYLE_SLOT}
    return Situation(variant.get("channel"), others)


def _conditions(variant: Variant) -> dict[str, Any]:
    return {condition["name"]: condition["value"] for condition in variant.get("condition") or []}


def _styles(variants: list[Variant]) -> set[str]:
    """Rasa compares them in any letter case."""
    values = [_conditions(variant).get(STYLE_SLOT) for variant in variants]
    return {str(value).casefold() for value in values if value is not None}


def _wording(variant: Variant) -> str:
    extras = [f"[{part}]" for part in ("buttons", "image", "attachment", "custom") if part in variant]
    return " ".join([*str(variant.get("text") or "").split(), *extras])
