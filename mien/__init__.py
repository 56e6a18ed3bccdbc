"""Streaming Big Five estimates for chatbots."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mien.errors import EventError, MienError, needs_extra
from mien.estimates import TRAITS, Estimate
from mien.events import Erase, Turn
from mien.style import StylePolicy

if TYPE_CHECKING:
    from mien.client import Client
    from mien.estimator import Estimator, State

__all__ = [
    "TRAITS",
    "Client",
    "Erase",
    "Estimate",
    "Estimator",
    "EventError",
    "MienError",
    "State",
    "StylePolicy",
    "Turn",
]

# Imported on first use: the base install has no model libraries, and Kafka's is slow to load.
_LAZY = {"Client": "mien.client", "Estimator": "mien.estimator", "State": "mien.estimator"}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'mien' has no attribute {name!r}")
    with needs_extra("serve"):
        return getattr(import_module(_LAZY[name]), name)
