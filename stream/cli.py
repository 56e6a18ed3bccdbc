"""The `mien` command: its arguments, and how its errors reach the user."""

import argparse
import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from mien.errors import MienError, needs_extra
from mien.settings import LOCAL_BROKER_PORT, Settings

_KAFKA = ("broker", "topic_prefix", "tls", "tls_ca", "tls_cert", "tls_key", "sasl_mechanism", "sasl_username")
_BRIDGE = ("rasa_topic", "speaker_metadata", "consent_metadata", "consent_slot", "audio_metadata")
_WORKER = ("turn_cache", "advertise", "window_expiry", "profile_expiry", "stall_timeout")
_MODEL = ("model", "device")
_VOICE = ("voice", "voice_model")


def main(argv: Sequence[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    logging.getLogger("mien").setLevel(logging.INFO)
    try:
        with needs_extra("serve"):
            command = import_module(f"stream.commands.{args.command}")
        status: int = command.run(args, Settings.load(**vars(args)))
        sys.stdout.flush()
    except BrokenPipeError:  # as under `| head`; keep Python from flushing into the pipe at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (MienError, OSError) as error:
        print(f"mien: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return status


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="mien", description="Streaming Big Five estimates for chatbots.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, *settings: str) -> argparse.ArgumentParser:
        subparser = commands.add_parser(name, help=summary, description=summary)
        Settings.add_flags(subparser, *settings)
        return subparser

    demo = command("demo", "play conversations and watch the bot's wording change", *_MODEL)
    demo.add_argument("--no-kafka", action="store_true", help="run the estimator in this process")

    score = command("score", "score a file of events, with no broker", *_MODEL)
    Settings.add_flags(score, "turn_cache", *_VOICE)
    _add_files(score)
    score.add_argument("--final", action="store_true", help="write only each speaker's last estimate")
    score.add_argument("--explain", action="store_true", help="--final, with the turns that moved each trait")

    serve = command("serve", "run the worker, and the local broker if no other is set", *_KAFKA, *_MODEL)
    doctor = command("doctor", "check what `mien serve` needs, and name each remedy", *_KAFKA, *_MODEL)
    for worker in serve, doctor:
        Settings.add_flags(worker, *_VOICE, *_WORKER, *_BRIDGE)
        worker.add_argument("--port", type=_port, default=6066, help="for HTTP (default %(default)s)")
        worker.add_argument("--host", default="127.0.0.1", help="the address to bind (default loopback)")
        worker.add_argument(
            "--data-dir", type=Path, help="for the worker's state, and the local broker's topics"
        )

    broker = command("broker", "run a single-node Apache Kafka on loopback")
    broker.add_argument("--port", type=_port, default=LOCAL_BROKER_PORT, help="default %(default)s")
    broker.add_argument("--data-dir", type=Path, help="where it keeps its topics")

    _add_files(command("publish", "send files of events to Kafka", *_KAFKA))

    watch = command("watch", "print the stored estimates, then each new one", *_KAFKA)
    watch.add_argument("--new", action="store_true", help="skip the stored estimates")

    command("erase", "forget a speaker", *_KAFKA).add_argument("speaker", metavar="SPEAKER")

    exposures = command("exposures", "print which speakers were given which style, in which arm", *_KAFKA)
    exposures.add_argument(
        "--outcomes", type=Path, metavar="FILE", help="compare the arms on a CSV file of speaker and outcome"
    )
    return parser


def _add_files(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", metavar="FILE", help="events as JSON Lines or CSV, - for standard input, or audio"
    )
    parser.add_argument("--speaker", help="who speaks in the audio files (default: each file's name)")
    parser.add_argument("--conversation", help="the conversation of the audio files (default: the speaker)")


def _port(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < 65536:
        raise argparse.ArgumentTypeError(f"{text!r} is not a port from 1 to 65535")
    return int(text)
