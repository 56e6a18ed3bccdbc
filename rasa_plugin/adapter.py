"""The pipeline component."""

import logging
from functools import cache
from itertools import takewhile
from typing import Any

from rasa.engine.graph import ExecutionContext, GraphComponent
from rasa.engine.recipes.default_recipe import DefaultV1Recipe
from rasa.engine.storage.resource import Resource
from rasa.engine.storage.storage import ModelStorage
from rasa.shared.core.events import BotUttered, SlotSet, UserUttered
from rasa.shared.core.trackers import DialogueStateTracker
from rasa.shared.nlu.training_data.message import Message

from mien import Turn
from rasa_plugin.link import shared_link

log = logging.getLogger(__name__)

STYLE_SLOT = "style"


# Of the component types, only entity extractors are given the tracker.
@DefaultV1Recipe.register(DefaultV1Recipe.ComponentType.ENTITY_EXTRACTOR, is_trainable=False)
class PersonalityAdapter(GraphComponent):  # type: ignore[misc]
    """Publishes each conversation to Mien and keeps the `style` slot in step with the user's estimate.

    Connection settings come from the environment, since Rasa freezes `config.yml` into the model.
    """

    def __init__(self) -> None:
        self._link = shared_link()

    @classmethod
    def create(
        cls,
        config: dict[str, Any],
        model_storage: ModelStorage,
        resource: Resource,
        execution_context: ExecutionContext,
    ) -> "PersonalityAdapter":
        return cls()

    def process(self, messages: list[Message], tracker: DialogueStateTracker | None = None) -> list[Message]:
        # `/model/parse` and `rasa test` come with an empty tracker: nobody is talking.
        if tracker is not None and tracker.events:
            try:
                for turn in _new_turns(messages, tracker):
                    self._link.send(turn)
                self._set_style(tracker)
            except Exception:  # Rasa would answer the user with silence
                log.exception("Mien skipped a message")
        return messages

    def _set_style(self, tracker: DialogueStateTracker) -> None:
        if STYLE_SLOT not in tracker.slots:
            _warn_of_missing_slot()
        elif self._link.caught_up:  # until then, the stored slot is the better guess
            style = self._link.style_of(str(tracker.sender_id))
            if style != tracker.get_slot(STYLE_SLOT):
                tracker.update(SlotSet(STYLE_SLOT, style))


def _new_turns(messages: list[Message], tracker: DialogueStateTracker) -> list[Turn]:
    """What the bot said since the user last spoke, as context, and then the user's words."""
    sender = str(tracker.sender_id)
    latest = takewhile(lambda event: not isinstance(event, UserUttered), reversed(tracker.events))
    replies = [event for event in latest if isinstance(event, BotUttered) and event.text]
    turns = [
        Turn(sender, "bot", reply.text, id=str(reply.timestamp), role="bot") for reply in reversed(replies)
    ]
    for message in messages:
        text = (message.get("text") or "").strip()
        if text and not text.startswith("/"):  # a button's payload is not a person's words
            turns.append(Turn(sender, sender, text, id=message.get("message_id")))
    return turns


@cache
def _warn_of_missing_slot() -> None:
    log.warning("Mien cannot adapt: add a text slot named `%s` to domain.yml.", STYLE_SLOT)
