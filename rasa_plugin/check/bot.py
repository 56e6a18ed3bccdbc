"""A bot's folder, read with Rasa's own loaders."""

import sys
from importlib import import_module
from pathlib import Path
from pkgutil import walk_packages
from typing import Any, NamedTuple

from rasa.shared.core.domain import Domain
from rasa.shared.exceptions import RasaException
from rasa.shared.importers.importer import TrainingDataImporter
from rasa.shared.utils.io import read_yaml_file

from mien.errors import MienError
from rasa_plugin.action import ACTION_NAME, ActionSetStyle
from rasa_plugin.options import Options, parse_options

COMPONENT_NAME = "rasa_plugin.PersonalityAdapter"
_COMPONENT_NAMES = {COMPONENT_NAME, "rasa_plugin.adapter.PersonalityAdapter"}


class Bot(NamedTuple):
    domain: Domain
    options: Options
    components: int
    #: Whether the actions' package has the action. None if the domain does not use it.
    has_action: bool | None
    has_kafka_broker: bool


def load_bot(config: Path, domain: Path | None, data: Path, endpoints: Path, actions: str) -> Bot:
    domain = domain or Path("domain" if Path("domain").is_dir() else "domain.yml")
    for path in config, domain:
        if not path.exists():
            raise MienError(f"There is no {path}. Run this in the bot's folder, or see --help.")
    sys.path.insert(0, str(Path.cwd()))  # for the bot's own importers and actions, as Rasa does
    try:
        pipeline = _read(config).get("pipeline") or []
        broker = _read(endpoints).get("event_broker") if endpoints.exists() else None
        Domain.load(domain)  # the importer would only warn of a broken domain, and go on with none
        folders = [str(data)] if data.exists() else []
        merged = TrainingDataImporter.load_from_config(str(config), str(domain), folders).get_domain()
    except RasaException as error:
        raise MienError(str(error)) from None
    entries = [
        entry for entry in pipeline if isinstance(entry, dict) and entry.get("name") in _COMPONENT_NAMES
    ]
    given = {name: value for entry in entries[:1] for name, value in entry.items() if name != "name"}
    action = _find_action(actions) if ACTION_NAME in merged.user_actions else None
    return Bot(
        merged,
        parse_options(action.options if action and not entries else given),
        len(entries),
        action is not None if ACTION_NAME in merged.user_actions else None,
        isinstance(broker, dict) and str(broker.get("type")).lower() == "kafka",
    )


def _read(path: Path) -> dict[str, Any]:
    content = read_yaml_file(path)
    if not isinstance(content, dict):
        raise MienError(f"{path} holds no YAML mapping.")
    return content


def _find_action(package: str) -> type[ActionSetStyle] | None:
    try:
        root = import_module(package)
        modules = walk_packages(getattr(root, "__path__", []), f"{package}.")
        values = [
            v for module in (root, *(import_module(m.name) for m in modules)) for v in vars(module).values()
        ]
    except ImportError as error:
        raise MienError(f"Cannot import the actions to read their options: {error}. See --actions.") from None
    found = [value for value in values if isinstance(value, type) and issubclass(value, ActionSetStyle)]
    return max(found, key=lambda action: len(action.__mro__), default=None)
