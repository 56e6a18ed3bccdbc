"""`trainer cv`, `ablate` and `cross`."""

import logging
import shutil
from argparse import Namespace
from pathlib import Path

import torch

from mien.settings import Settings
from trainer.cache import digest
from trainer.experiments.loading import FRIENDS
from trainer.experiments.plan import Plan
from trainer.experiments.results import as_json
from trainer.options import PAPERS_SEEDS, REDUCED_SEEDS, Options
from trainer.reports.files import write_files
from trainer.reports.summary import summarise

log = logging.getLogger(__name__)


def run(args: Namespace) -> None:
    plan = _plan(args)
    words = [plan.command, Path(plan.corpus).stem[:40], plan.names[0], plan.protocol, digest(plan)[:6]]
    out: Path = args.out or Path("runs", "-".join(words))
    unfinished = out / f".unfinished-{digest(plan)[:6]}"
    findings = plan.run(unfinished, args.jobs)
    write_files(findings, out)
    shutil.rmtree(unfinished)
    print(as_json(findings.results).decode() if args.json else summarise(findings.results).markdown())
    log.info("Wrote result.json, predictions.jsonl and report.html in %s", out)


def _plan(args: Namespace) -> Plan:
    options = Options(
        data=Settings.load(data=args.data).data,
        full=torch.cuda.is_available() if args.full is None else args.full,
        per_trait=args.per_trait,
        epochs=args.epochs,
        encoder=args.encoder,
        liwc=args.liwc,
        vectors=tuple(args.vectors or ()),
        features=tuple(args.features or ()),
    )
    fewer_seeds = args.command == "ablate" and not options.full
    return Plan(
        args.command,
        args.corpus,
        args.model or [_usual_model(args)],
        args.protocol,
        options,
        test_corpus=vars(args).get("test"),
        folds=vars(args).get("folds", Plan.folds),
        seeds=vars(args).get("seeds") or (REDUCED_SEEDS if fewer_seeds else PAPERS_SEEDS),
        seed=args.seed,
        shuffle_labels=args.shuffle_labels,
    )


def _usual_model(args: Namespace) -> str:
    if args.command == "ablate":
        return "table-3"
    if args.command == "cv" and args.corpus == FRIENDS:
        return "hade"
    names_features = args.liwc or args.vectors or args.features
    return "chat-probe" if Path(args.corpus).is_file() and not names_features else "mlp-2"
