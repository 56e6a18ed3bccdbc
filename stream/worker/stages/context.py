"""What all the stages of one worker share."""

from typing import NamedTuple

from mien.estimator import Estimator
from mien.settings import Settings
from mien.topics import Topics
from stream.worker.state.layout import Layout


class Context(NamedTuple):
    settings: Settings
    estimator: Estimator
    topics: Topics
    #: Of the events topic.
    partitions: int
    layout: Layout
