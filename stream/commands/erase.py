"""`mien erase`"""

import sys
from argparse import Namespace

from mien.client import Client
from mien.settings import Settings


def run(args: Namespace, settings: Settings) -> int:
    with Client(settings=settings) as client:
        client.erase(args.speaker)
    # Without the bot's key this would erase nobody, so say which name was sent.
    name = client.pseudonym(args.speaker)
    form = "a pseudonym" if settings.pseudonym_key else "as given, since MIEN_PSEUDONYM_KEY is not set"
    print(f"Erasure requested for {name!r} ({form}).", file=sys.stderr)
    print("The worker publishes a tombstone once it is done.", file=sys.stderr)
    return 0
