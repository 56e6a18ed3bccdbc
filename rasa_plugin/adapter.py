"""The pipeline component."""

import asyncio
import time
from itertools import islice
from typing import Any

from rasa.engine.graph import ExecutionContext, GraphComponent
from rasa.engine.recipes.default_recipe import DefaultV1Recipe
from rasa.engine.storage.resource import Resource
from rasa.engine.storage.storage import ModelStorage
from rasa.shared.core.events import Event, SlotSet
from rasa.shared.core.trackers import DialogueStateTracker
from rasa.shared.exceptions import InvalidConfigException
from rasa.shared.nlu.training_data.message import Message
from rasa.shared.nlu.training_data.training_data import TrainingData

from mien.errors import MienError
from mien.rasa_events import KINDS, RasaEvent
from rasa_plugin import metrics
from rasa_plugin.options import parse_options
from rasa_plugin.stylist import Conversation, Stylist, never_failing

_WATCH_SECONDS = 0.1
# Rasa's own limit on a custom action.
_LONGEST_ANSWER_SECONDS = 300


# Of the component types, only entity extractors are given the tracker. It is "trainable" so that
# `rasa train` creates it, and wrong options fail there rather than in production.
@DefaultV1Recipe.register(DefaultV1Recipe.ComponentType.ENTITY_EXTRACTOR, is_trainable=True)
class PersonalityAdapter(GraphComponent):  # type: ignore[misc]
    """Publishes each conversation to Mien and keeps the `style` slot in step with the user's estimate."""

    def __init__(self, config: dict[str, Any], resource: Resource) -> None:
        self._stylist, self._resource = Stylist(config), resource

    @classmethod
    def create(
        cls,
        config: dict[str, Any],
        model_storage: ModelStorage,
        resource: Resource,
        execution_context: ExecutionContext,
    ) -> "PersonalityAdapter":
        try:
            parse_options(config)
        except MienError as error:
            raise InvalidConfigException(str(error)) from None
        return cls(config, resource)

    @classmethod
    def load(
        cls,
        config: dict[str, Any],
        model_storage: ModelStorage,
        resource: Resource,
        execution_context: ExecutionContext,
        **kwargs: Any,
    ) -> "PersonalityAdapter":
        adapter = cls(config, resource)
        adapter._stylist.connect()
        return adapter

    def train(self, training_data: TrainingData) -> Resource:
        return self._resource

    def process(self, messages: list[Message], tracker: DialogueStateTracker | None = None) -> list[Message]:
        # `/model/parse` and `rasa test` come with an empty tracker: nobody is talking.
        if tracker is not None and tracker.events:
            for message in messages:
                with never_failing(), metrics.ADDED_TIME.time():
                    self._adapt(message, tracker)
        return messages

    def _adapt(self, message: Message, tracker: DialogueStateTracker) -> None:
        # Rasa logs the message only after the pipeline has run.
        said = RasaEvent(
            "user", time.time(), message.get("text"), message.get("message_id"), None, message.get("metadata")
        )
        for name, value in self._stylist.slot_changes(self._conversation(tracker, said)).items():
            tracker.update(SlotSet(name, value))
        if self._stylist.settings.consent_slot:
            deadline = time.monotonic() + _LONGEST_ANSWER_SECONDS
            asyncio.get_running_loop().call_soon(self._watch, tracker, len(tracker.events), deadline)

    def _watch(self, tracker: DialogueStateTracker, seen: int, deadline: float) -> None:
        """Rasa calls no component once it has answered, and the answer may set the consent slot."""
        with never_failing():
            events, slot = tracker.events, self._stylist.settings.consent_slot
            if any(isinstance(event, SlotSet) and event.key == slot for event in islice(events, seen, None)):
                self._stylist.honour_withdrawal(self._conversation(tracker))
            answered = getattr(events[-1], "action_name", None) == "action_listen"
            if not (answered or tracker.is_paused() or time.monotonic() > deadline):
                asyncio.get_running_loop().call_later(
                    _WATCH_SECONDS, self._watch, tracker, len(events), deadline
                )

    def _conversation(self, tracker: DialogueStateTracker, *latest: RasaEvent) -> Conversation:
        events, whole = list(latest), self._stylist.needs_history
        for event in reversed(tracker.events):
            if event.type_name in KINDS:
                events.append(_plain(event))
                if not whole and events[-1].is_message:
                    break
        consent = tracker.slots.get(self._stylist.settings.consent_slot)
        initial = consent.initial_value if consent else None
        return Conversation(str(tracker.sender_id), events[::-1], tracker.current_slot_values(), initial)


def _plain(event: Event) -> RasaEvent:
    """Far quicker than `as_dict`, which copies the whole parse."""
    kind, when = event.type_name, event.timestamp
    if kind == "user":
        return RasaEvent(kind, when, event.text, event.message_id, event.input_channel, event.metadata)
    if kind == "slot":
        return RasaEvent(kind, when, name=event.key, value=event.value)
    return RasaEvent(kind, when, event.text if kind == "bot" else None)
