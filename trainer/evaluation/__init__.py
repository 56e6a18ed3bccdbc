"""Everything that `trainer evaluate` measures, by the name that `--corpus` gives it."""

import logging
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from mien import Estimator, MienError
from trainer.corpora import CORPORA
from trainer.corpora.tasks import TASK_CORPORA
from trainer.evaluation import behaviour, population
from trainer.evaluation.agreement import affect_agreement, trait_agreement
from trainer.evaluation.invariance import invariance
from trainer.evaluation.own import own_agreement
from trainer.evaluation.tables import Table
from trainer.sources import MissingSourceError

log = logging.getLogger(__name__)

MEASURES: dict[str, Callable[[Estimator, str | None], Table]] = {
    **{corpus: partial(trait_agreement, corpus) for corpus in CORPORA},
    "emobank": affect_agreement,
    "contrasts": behaviour.contrasts,
    "personas": behaviour.personas,
    **{corpus: partial(behaviour.plain_requests, corpus) for corpus in TASK_CORPORA},
    "steadiness": behaviour.steadiness,
    "coverage": population.coverage,
    "intercorrelations": population.intercorrelations,
    "invariance": invariance,
    "gaps": population.group_gaps,
}


def _voice_check(name: str, estimator: Estimator, data: str | None) -> Table:
    from trainer.voice import checks  # it needs the `audio` extra

    return (checks.channels if name == "voice-channels" else checks.emotions)(estimator, data)


#: Among the defaults only while voice is on.
VOICE_MEASURES = ("voice-channels", "voice-emotions")
MEASURES |= {name: partial(_voice_check, name) for name in VOICE_MEASURES}


def evaluate(estimator: Estimator, names: Sequence[str], data: str | None) -> Iterator[tuple[str, Table]]:
    """The named measures or files of rated turns. With no names, every measure whose corpus is at hand."""
    if unknown := [name for name in names if name not in MEASURES and not Path(name).is_file()]:
        raise MienError(f"{unknown[0]} is neither a file nor one of {', '.join(MEASURES)}.")
    for name in names or [name for name in MEASURES if estimator.voice or name not in VOICE_MEASURES]:
        try:
            yield name, MEASURES.get(name, partial(own_agreement, name))(estimator, data)
        except MissingSourceError as error:
            if names:
                raise
            log.warning("Skipping %s. %s", name, error)
