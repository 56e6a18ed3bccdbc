"""HADE: its one definition in PyTorch, its bundle format and the back ends that run it."""

import os

# ONNX Runtime would otherwise keep a device id and usage records for its maker. It reads this on import.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
