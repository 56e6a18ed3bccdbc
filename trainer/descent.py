"""Gradient descent on a HADE, resumable from a checkpoint."""

import logging
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor

from mien.model.hade import Hade
from trainer.atomic import written_whole

log = logging.getLogger(__name__)

CHECKPOINT_STEPS = 50


def descend(
    model: Hade, loss_at: Callable[[int], Tensor], steps: int, rates: tuple[float, float], checkpoint: Path
) -> None:
    """`rates` are the peaks for the encoder and for the rest. They rise for 5% of the steps, then fall."""
    optimizer, done = _optimizer(model, *rates), 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location="cpu", weights_only=True)
        model.load_state_dict(saved["model"])
        optimizer.load_state_dict(saved["optimizer"])
        done = saved["step"]
        log.info("Resuming after step %d", done)

    for step in range(done + 1, steps + 1):
        for group in optimizer.param_groups:
            group["lr"] = group["peak"] * min(step / (0.05 * steps), (steps + 1 - step) / steps)
        loss = loss_at(step)
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        if step % CHECKPOINT_STEPS == 0:
            log.info("Step %d of %d, loss %.3f", step, steps, loss.item())
            state = {"model": model.state_dict(), "optimizer": optimizer.state_dict(), "step": step}
            with written_whole(checkpoint) as draft:
                torch.save(state, draft)


def _optimizer(model: Hade, encoder_rate: float, head_rate: float) -> torch.optim.Optimizer:
    trained = {name: value for name, value in model.named_parameters() if value.requires_grad}
    encoder = [value for name, value in trained.items() if name.startswith("utterance.bert.")]
    heads = [value for name, value in trained.items() if not name.startswith("utterance.bert.")]
    return torch.optim.AdamW(
        [{"params": encoder, "peak": encoder_rate}, {"params": heads, "peak": head_rate}], fused=True
    )
