"""`trainer distil`."""

from argparse import Namespace

from mien.settings import Settings
from trainer.commands.fit import report_on
from trainer.corpora import SHIPPABLE
from trainer.distil import distil
from trainer.recipes import Student


def run(args: Namespace) -> None:
    settings = Settings.load(model=args.out.resolve(), data=args.data)
    corpora, student = args.corpus or list(SHIPPABLE), Student(args.layers, args.units, args.steps)
    distil(args.teacher, student, corpora, settings.data, args.out, args.seed)
    report_on(args, corpora, settings)
