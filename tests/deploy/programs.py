"""The programs that check the files under deploy/."""

import os
import shutil
import subprocess

import pytest

from tests.support import ROOT

DEPLOY = ROOT / "deploy"


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not on PATH")


def run(name, *args, **variables):
    """With only these variables, so that the user's own secrets and clusters play no part."""
    env = {key: os.environ[key] for key in ("PATH", "HOME") if key in os.environ} | variables
    command = [program(name), *map(str, args)]
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)


def output(name, *args, **variables):
    done = run(name, *args, **variables)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
