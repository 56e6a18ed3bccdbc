"""Adapts a Rasa bot's wording to how each user comes across."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rasa_plugin.adapter import PersonalityAdapter

__all__ = ["PersonalityAdapter"]


def __getattr__(name: str) -> Any:
    """The component is imported on first use, because an action server has no Rasa."""
    if name != "PersonalityAdapter":
        raise AttributeError(f"module 'rasa_plugin' has no attribute {name!r}")
    from rasa_plugin.adapter import PersonalityAdapter

    return PersonalityAdapter
