"""`mien erase`"""

import sys
from argparse import Namespace

from mien.client import Client
from mien.settings import Settings


def run(args: Namespace, settings: Settings) -> int:
    with Client(settings.broker, settings.topic_prefix) as client:
        client.erase(args.speaker)
    print("Erasure requested. The worker publishes a tombstone once it is done.", file=sys.stderr)
    return 0
