"""The obvious build: a Faust agent with a table, and one CTranslate2 call and one estimate for each event.

It has no window, ids or intervals, and so does less than Mien.
"""

import asyncio
import json
import sys
from pathlib import Path
from typing import Any

import ctranslate2
import faust
import numpy as np
from tokenizers import Tokenizer

from mien import TRAITS


def main(broker: str, prefix: str, model: str, folder: str) -> None:
    asyncio.set_event_loop(asyncio.new_event_loop())
    tokenizer = Tokenizer.from_file(f"{model}/tokenizer.json")
    tokenizer.no_padding()
    engine = ctranslate2.Encoder(model, compute_type="int8", intra_threads=1)  # the fastest for one turn
    app = faust.App(prefix, broker=f"kafka://{broker}", datadir=folder, web_enabled=False, topic_partitions=8)
    events, estimates = (
        app.topic(f"{prefix}.{name}", value_serializer="raw") for name in ("events", "estimates")
    )
    profiles = app.Table("profiles", default=lambda: [0, [0.0] * len(TRAITS)], partitions=8)

    @app.agent(events)
    async def estimate(stream: faust.StreamT[bytes]) -> None:
        async for raw in stream:
            event: dict[str, Any] = json.loads(raw)
            states = np.array(engine.forward_batch([tokenizer.encode(event["text"]).ids]).last_hidden_state)
            turns, totals = profiles[event["speaker"]]
            turns, totals = turns + 1, (totals + states[0].mean(axis=0)[: len(TRAITS)]).tolist()
            profiles[event["speaker"]] = [turns, totals]
            traits = {
                t: dict.fromkeys(("score", "low", "high"), x / turns)
                for t, x in zip(TRAITS, totals, strict=True)
            }
            found = {"event": event["id"], "model": "", "ready": True, "affect": None, "traits": traits}
            value = event | found | {"text": None, "evidence": {"turns": turns, "words": 0}}
            await estimates.send(key=event["speaker"].encode(), value=json.dumps(value).encode())

    async def say_ready() -> None:
        Path(folder, "ready").touch()

    app.task(say_ready)
    faust.Worker(app, quiet=True, loglevel="warning").execute_from_commandline()


if __name__ == "__main__":
    main(*sys.argv[1:])
