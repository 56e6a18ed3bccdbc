"""`mien publish`"""

import sys
from argparse import Namespace

from mien.client import Client
from mien.errors import EventError
from mien.event_files import read_file
from mien.settings import Settings
from stream.terminal import name_bad_row


def run(args: Namespace, settings: Settings) -> int:
    published = status = 0
    with Client(settings=settings) as client:
        for file in args.files:
            for line, event in read_file(file, args.speaker, args.conversation):
                try:
                    if isinstance(event, EventError):
                        raise event
                    client.publish(event)
                    published += 1
                except EventError as error:
                    name_bad_row(file, line, error)
                    status = 1
    print(f"Events published: {published:,}", file=sys.stderr)
    return status
