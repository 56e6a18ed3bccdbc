"""Adapts a Rasa bot's wording to how each user comes across."""

from rasa_plugin.adapter import PersonalityAdapter

__all__ = ["PersonalityAdapter"]
