"""What lies where under --data-dir."""

from pathlib import Path

from platformdirs import user_data_path

from mien.settings import Settings


def broker_folder(data_dir: Path | None) -> Path:
    return _root(data_dir) / "kafka"


def state_folder(data_dir: Path | None, settings: Settings) -> Path:
    return _root(data_dir) / "state" / f"{settings.topic_prefix}.worker"


def _root(data_dir: Path | None) -> Path:
    return (data_dir or user_data_path("mien")).resolve()
