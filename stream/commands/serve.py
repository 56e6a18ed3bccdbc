"""`mien serve`"""

import logging
import os
from argparse import Namespace
from contextlib import ExitStack

from mien.estimator import Estimator
from mien.settings import LOCAL_BROKER_PORT, Settings
from stream.broker import local_broker
from stream.folders import state_folder
from stream.processes import listening, stop_on_sigterm
from stream.worker.run import run_worker
from stream.worker.web.access import is_loopback
from stream.worker.web.server import open_port

log = logging.getLogger("mien.worker")


def run(args: Namespace, settings: Settings) -> int:
    stop_on_sigterm()
    os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")  # its threads spin after each small batch
    with ExitStack() as cleanup:
        port = cleanup.enter_context(open_port(args.host, args.port))
        if not (settings.token or is_loopback(port.getsockname()[0])):
            log.warning("Bound to %s with no MIEN_TOKEN, so profiles and the console are closed", args.host)
        estimator = Estimator.of(settings)
        log.info("Loaded the model %s (%s)", estimator.config.name, estimator.runner.backend.label)
        if estimator.voice:
            log.info(
                "Loaded the voice model %s. %s", estimator.voice.config.name, estimator.voice.config.terms
            )
        if settings.broker is None and not listening(LOCAL_BROKER_PORT):
            log.info("No broker is set, so starting the local one on port %d", LOCAL_BROKER_PORT)
            cleanup.enter_context(local_broker(LOCAL_BROKER_PORT, args.data_dir))
        run_worker(settings, estimator, port, state_folder(args.data_dir, settings))
    return 0
