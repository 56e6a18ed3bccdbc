"""`mien broker`"""

import os
from argparse import Namespace

from mien.settings import Settings
from stream.broker import prepare_broker


def run(args: Namespace, settings: Settings) -> int:
    folder, command = prepare_broker(args.port, args.data_dir)
    print(f"Starting Apache Kafka in {folder}. Use MIEN_BROKER=127.0.0.1:{args.port}", flush=True)
    os.chdir(folder)
    # Become the server, so that every signal reaches it and none leaves it orphaned.
    os.execv(command[0], command)
