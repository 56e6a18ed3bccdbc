"""`trainer fit`."""

import logging
from argparse import Namespace
from dataclasses import replace

import onnxscript  # noqa: F401  # needed only after all the training, when its absence would cost the most

from mien.errors import MienError, needs_extra
from mien.model.bundle import DEFAULT_BUNDLE, Bundle
from mien.settings import Settings
from trainer.commands.evaluate import print_tables, report
from trainer.corpora import CORPORA, SHIPPABLE
from trainer.fit import fit
from trainer.recipes import RECIPES, Recipe, continuing

log = logging.getLogger(__name__)


def run(args: Namespace) -> None:
    if args.start and (args.model or args.encoder):
        raise MienError(
            "--from goes on from a text bundle, and --model and --encoder start afresh. Pick one."
        )
    settings = Settings.load(model=args.out.resolve(), data=args.data)
    if args.model == "voice":
        _fit_voice(args, settings.data)
        return
    corpora = args.corpus or list(SHIPPABLE)
    recipe = _recipe(args, own_files=not set(corpora) & CORPORA.keys())
    fit(replace(recipe, steps=args.steps or recipe.steps), corpora, settings.data, args.out, args.seed)
    report_on(args, corpora if recipe.start else [*corpora, "emobank"], settings)


def report_on(args: Namespace, corpora: list[str], settings: Settings) -> None:
    log.info("Wrote %s. Serve it with `mien serve --model %s`.", args.out, args.out)
    report(corpora, settings, as_json=args.json)


def _recipe(args: Namespace, *, own_files: bool) -> Recipe:
    if args.start or (own_files and not args.model and not args.encoder):
        start = args.start or DEFAULT_BUNDLE.name
        log.info("Starting from %s", start)
        return continuing(start, Bundle(start).config.architecture)
    recipe = RECIPES[args.model or "chat"]
    return replace(recipe, encoder=args.encoder or recipe.encoder)


def _fit_voice(args: Namespace, data: str | None) -> None:
    if args.encoder or args.steps:
        raise MienError("--encoder and --steps are for the text models.")
    with needs_extra("audio"):
        from trainer.voice.fit import fit_voice
        from trainer.voice.recordings import SSPNET

    tables = fit_voice(args.corpus or [SSPNET], data, args.out, args.seed)
    log.info("Wrote %s. Name it in MIEN_VOICE_MODEL.", args.out)
    print_tables(tables.items(), as_json=args.json)
