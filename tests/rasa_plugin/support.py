"""Talking to a real Rasa server."""

import json
import urllib.error
import urllib.request
from contextlib import contextmanager

import yaml

from benchmarks.rasa_server import RASA_BIN, plugin_metric, rasa_environment, rasa_server
from stream.processes import answers, free_port, running
from tests.support import eventually, http

QUESTION = "Where is my order?"
_ACTIONS = """
import sys
sys.modules["rasa"] = None  # as in rasa-sdk's own image
from rasa_plugin.action import ActionSetStyle

class OurStyle(ActionSetStyle):
    options = %r
"""


class Rasa:
    def __init__(self, folder):
        self.folder, self.process = folder, None
        self.port, self.metrics_port, self.action_port = free_port(), free_port(), free_port()

    def say(self, sender, message=QUESTION, metadata=None):
        body = {"sender": sender, "message": message, "metadata": metadata}
        status, replies = http(self.port, "/webhooks/rest/webhook", body)
        assert status == 200
        return " ".join(reply["text"] for reply in json.loads(replies))

    def comes_to_say(self, expected, sender, metadata=None):
        """A payload adds nothing to the profile, however often it is sent."""
        return eventually(lambda: self.say(sender, "/ask", metadata) == expected, seconds=40)

    def tracker(self, sender):
        return json.loads(http(self.port, f"/conversations/{sender}/tracker?include_events=ALL")[1])

    def log(self):
        return (self.folder / f"{self.port}.log").read_text()

    def metric(self, sample):
        return plugin_metric(self.metrics_port, sample)

    def train(self, folder, edit=lambda bot: None):
        """In the running server, which saves starting Rasa again. Returns the model's path, or the error."""
        files = [*folder.glob("data/*.yml"), folder / "domain.yml", folder / "config.yml"]
        bot = {key: value for file in files for key, value in yaml.safe_load(file.read_text()).items()}
        edit(bot)
        status, body = self._send(
            "POST", "/model/train?save_to_default_model_directory=false", yaml.dump(bot)
        )
        if status != 200:
            return body.decode()
        (path := self.folder / f"trained-{free_port()}.tar.gz").write_bytes(body)
        return path

    def load(self, model):
        assert self._send("PUT", "/model", json.dumps({"model_file": str(model)}))[0] == 204

    @contextmanager
    def running(self, folder=None, edit=None, **options):
        """Serve another bot, or this one with other options, for the length of the block."""
        folder = folder or self.folder
        self.load(self.train(folder, edit or (lambda bot: bot["pipeline"][-1].update(options))))
        try:
            yield
        finally:
            self.load(self.folder / "models" / "plain.tar.gz")

    def _send(self, method, path, body):
        headers = {"Content-Type": "application/json" if method == "PUT" else "application/x-yaml"}
        request = urllib.request.Request(
            f"http://127.0.0.1:{self.port}{path}", body.encode(), headers, method=method
        )
        try:
            with urllib.request.urlopen(request, timeout=120) as response:
                return response.status, response.read()
        except urllib.error.HTTPError as error:
            return error.code, error.read()


@contextmanager
def serving(bot, event_broker=None, **settings):
    rasa = Rasa(bot)
    endpoints = {"action_endpoint": {"url": f"http://127.0.0.1:{rasa.action_port}/webhook"}}
    endpoints |= {"event_broker": event_broker} if event_broker else {}
    (file := bot / f"endpoints-{rasa.port}.yml").write_text(yaml.dump(endpoints))
    env = rasa_environment(metrics_port=rasa.metrics_port, **settings)
    with rasa_server(
        bot, rasa.port, env, "-m", "models/plain.tar.gz", "--endpoints", str(file)
    ) as rasa.process:
        yield rasa


@contextmanager
def action_server(folder, port, options, workers=1, **settings):
    (folder / "actions.py").write_text(_ACTIONS % options)
    command = [RASA_BIN / "python", "-m", "rasa_sdk", "--actions", "actions", "--port", str(port)]
    env = rasa_environment(**settings) | {"ACTION_SERVER_SANIC_WORKERS": str(workers)}
    with running(
        "The action server", command, folder / "actions.log", lambda: answers(port, "/health"), env
    ) as server:
        yield server
