"""Whether the component or the action, and the slots that they need, are in place."""

from collections.abc import Iterator

from mien.settings import Settings, variable
from rasa_plugin.action import ACTION_NAME
from rasa_plugin.check.bot import COMPONENT_NAME, Bot
from rasa_plugin.options import INSTRUCTION_SLOT, SHARED, STYLE_SLOT

# These fill a slot from nothing that a user writes. The second is Rasa Pro's.
_SAFE_MAPPINGS = {"custom", "controlled"}
_DECLARATION = "{type: text, influence_conversation: false, mappings: [{type: custom}]}"


def problems(bot: Bot) -> Iterator[str]:
    setters = bot.components + (bot.has_action is not None)
    if not setters:
        yield f"Nothing sets the style. Add `- name: {COMPONENT_NAME}` to the pipeline, or use {ACTION_NAME}."
    if setters > 1:
        yield f"The style is set twice. Keep one {COMPONENT_NAME}, or {ACTION_NAME}."
    if bot.has_action is False:
        yield f"The actions lack {ACTION_NAME}. Add `from rasa_plugin.action import ActionSetStyle` to them."

    slots = {slot.name: slot for slot in bot.domain.slots}
    if STYLE_SLOT not in slots:
        yield f"The slot `{STYLE_SLOT}` is missing. Add `{STYLE_SLOT}: {_DECLARATION}` under `slots:`."
    for name in sorted(slots.keys() & {STYLE_SLOT, INSTRUCTION_SLOT}):
        if slots[name].influence_conversation:
            yield f"The slot `{name}` would steer the dialogue. Give it `influence_conversation: false`."
        if kinds := {mapping["type"] for mapping in slots[name].mappings} - _SAFE_MAPPINGS:
            yield f"A user could forge the slot `{name}` through {min(kinds)}. Map it as `type: custom`."
    if (consent := bot.options.consent_slot) and consent not in slots:
        yield f"The consent slot `{consent}` is missing, so nobody would ever be profiled."


def notes(bot: Bot) -> Iterator[str]:
    needed = [
        f"{variable(name)}={value}"
        for name in SHARED
        if (value := getattr(bot.options, name)) not in (None, getattr(Settings, name))
    ]
    if bot.has_kafka_broker and needed:
        yield f"A worker that reads the event broker does not see these options. Give it {' '.join(needed)}."
    if bot.options.mode == "shadow":
        yield "The mode is shadow, so every user gets the default wording."
