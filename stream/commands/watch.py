"""`mien watch`"""

from argparse import Namespace

from mien.client import Client
from mien.settings import Settings
from stream.terminal import write_erasure, write_estimates


def run(args: Namespace, settings: Settings) -> int:
    with Client(settings=settings) as client:
        for speaker, estimate in client.follow(from_start=not args.new):
            if estimate:
                write_estimates([estimate])
            else:
                write_erasure(speaker)
    return 0
