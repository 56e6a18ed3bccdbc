"""From rated recordings to a voice bundle, with its nested cross-validation."""

import logging
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np
import torch
from safetensors.torch import save
from scipy.optimize import nnls

from mien import TRAITS, MienError
from mien.model.bundle import WEIGHTS_FILE, Array
from mien.model.config import FORMAT_VERSION, VoiceConfig, VoiceNorm
from mien.model.export import refuse_to_overwrite, save_config, save_graph
from mien.voice.mlp import VoiceMlp
from mien.voice.sound import SEGMENT_SECONDS
from trainer.corpora.labels import teachable
from trainer.evaluation.tables import Table
from trainer.voice.recordings import SSPNET, Recording, load_recordings
from trainer.voice.training import Rated, fit_mlp, predict, standard
from trainer.voice.validation import validation_tables
from trainer.voice.views import extract_views

log = logging.getLogger(__name__)

FEWEST_SPEAKERS = 30
VALIDATION_FILE = "validation.json"
_OUTER_FOLDS = 5
#: No bot's users are on French radio, and An and Levitan found that such models carry over poorly. So a
#: model of that corpus is taken to err this many times as much as it did there. Unmeasured, and cautious.
_AWAY_FROM_RADIO = 2
#: A reading with such an error counts for nothing.
_UNHEARD = VoiceNorm(centre=0, slope=1, bias=1e9, noise=0)
_OPENSMILE = "It needs openSMILE, whose use in a product needs a commercial licence from audEERING."
_RESEARCH = "For research only: it was trained on the SSPNet Speaker Personality Corpus, of French radio."
_OWN = "It is under the terms of the recordings that it was trained on."


def fit_voice(corpora: Sequence[str], data: str | None, out: Path, seed: int) -> dict[str, Table]:
    refuse_to_overwrite(out)
    by_corpus = [load_recordings(corpus, data) for corpus in corpora]
    recordings = [recording for corpus in by_corpus for recording in corpus]
    speakers = np.array([recording.speaker for recording in recordings])
    if len(set(speakers)) < FEWEST_SPEAKERS:
        raise MienError(f"There are {len(set(speakers))} speakers; a voice model needs {FEWEST_SPEAKERS}.")
    ratings = np.vstack([_on_one_scale(corpus) for corpus in by_corpus])
    taught = teachable(ratings, speakers, FEWEST_SPEAKERS)
    ratings[:, ~taught] = np.nan
    out.mkdir(parents=True, exist_ok=True)
    rated = Rated(extract_views(recordings, seed), ratings, speakers, np.array([r.sex for r in recordings]))

    whole, short = np.zeros(ratings.shape), np.zeros((*rated.views.short_seconds.shape, len(TRAITS)))
    folds = list(rated.folds(_OUTER_FOLDS, seed))
    for number, (training, held) in enumerate(folds, 1):
        log.info("Cross-validation, fold %d of %d", number, len(folds))
        model = fit_mlp(rated.take(training), seed)
        whole[held], short[held] = (
            predict(model, view[held]) for view in (rated.views.plain, rated.views.short)
        )
    doubt = _AWAY_FROM_RADIO if SSPNET in corpora else 1
    norms = {
        trait: _norm(rated.ratings[:, n], whole[:, n], short[..., n], rated.views.short_seconds, doubt)
        for n, trait in enumerate(TRAITS)
    }
    tables = validation_tables(recordings, rated, folds, whole, norms, has_target=list(corpora) == [SSPNET])

    log.info("Training on all the recordings")
    terms = f"{_RESEARCH if SSPNET in corpora else _OWN} {_OPENSMILE}"
    config = VoiceConfig(
        FORMAT_VERSION, "voice", out.resolve().name, terms, norms, [Path(c).name for c in corpora]
    )
    (out / VALIDATION_FILE).write_bytes(msgspec.json.encode(tables) + b"\n")
    _save(out, fit_mlp(rated, seed), config)
    return tables


def _on_one_scale(corpus: Sequence[Recording]) -> Array:
    ratings = np.array([recording.ratings for recording in corpus])
    return np.where(np.isnan(ratings), np.nan, standard(ratings))


def _norm(ratings: Array, whole: Array, short: Array, seconds: Array, doubt: float) -> VoiceNorm:
    """From held-out outputs. The floor keeps a trait that the model does not hear near 0.5."""
    if not (known := ~np.isnan(ratings)).any():
        return _UNHEARD
    ratings, whole, short, seconds = (values[known] for values in (ratings, whole, short, seconds))
    centre, slope = float(whole.mean()), max(float(np.mean(whole * ratings)), 0.01 * float(whole.std()))
    error = float(np.mean(((whole - centre) / slope - ratings) ** 2))
    # What shorter speech adds to that error. The same part of it is what longer speech can take away.
    added = ((short - centre) / slope - ratings[:, None]) ** 2 - error
    [noise], _ = nnls((1 / seconds - 1 / SEGMENT_SECONDS).reshape(-1, 1), added.ravel())
    # A rater needs a second or two as well, so no model is believed to need less.
    noise = float(np.clip(noise, 2 * error, 0.5 * SEGMENT_SECONDS * error))
    return VoiceNorm(centre, slope, doubt * (error - noise / SEGMENT_SECONDS), doubt * noise)


def _save(folder: Path, model: VoiceMlp, config: VoiceConfig) -> None:
    # The features' centres and scales span more than half precision holds.
    trained = dict(model.named_parameters())
    weights = {f"voice.{k}": (v.half() if k in trained else v) for k, v in model.state_dict().items()}
    (folder / WEIGHTS_FILE).write_bytes(save(weights))
    save_graph(folder, "voice", model.eval(), {"features": torch.zeros(2, len(model.centre))})
    save_config(folder, config)  # last, so that a folder left half written does not open
