"""The one training loop of both papers' networks: Adam, with predictions after each epoch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from mien.model.bundle import Array
from trainer.losses import cross_entropy
from trainer.models.hardware import device, mixed_precision
from trainer.models.learner import Candidates, Learner
from trainer.progress import progress

_PREDICTED_AT_ONCE = 64


class Network(nn.Module):
    """It holds the whole dataset's inputs. `forward` takes row numbers, and gives five logits for each."""

    def loss(self, rows: Array, labels: Tensor, epoch: int) -> Tensor:
        return cross_entropy(self(rows), labels)


@dataclass
class Descent(Learner):
    #: Given the training rows, by which it may scale its inputs.
    build: Callable[[Array], Network]
    epochs: int
    batch_size: int
    rates: Sequence[float]
    patience: int | None = None
    per_trait: bool = False
    reduced: tuple[str, ...] = ()
    stand_ins: tuple[str, ...] = ()

    def candidates(self, train: Array, labels: Array, held: Array, seed: int) -> Candidates:
        labelled = ~np.isnan(labels).all(axis=1)
        for rate in self.rates:
            torch.manual_seed(seed)
            network = self.build(train).to(device())
            optimizer = new_optimizer(network, rate)
            for epoch in progress(range(1, self.epochs + 1), self.epochs, "  epoch", 45):
                train_epoch(network, optimizer, train[labelled], labels[labelled], self.batch_size, epoch)
                yield f"rate {rate:g}, epoch {epoch}", predict(network, held)


def new_optimizer(network: nn.Module, rate: float) -> torch.optim.Optimizer:
    return torch.optim.Adam([p for p in network.parameters() if p.requires_grad], rate, fused=True)


def train_epoch(
    network: Network, optimizer: torch.optim.Optimizer, rows: Array, labels: Array, size: int, epoch: int
) -> None:
    network.train()
    targets, order = torch.tensor(labels, dtype=torch.float32, device=device()), torch.randperm(len(rows))
    for start in range(0, len(rows), size):
        batch = order[start : start + size]
        with mixed_precision():
            loss = network.loss(rows[batch.numpy()], targets[batch], epoch)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()


@torch.no_grad()
def predict(network: Network, rows: Array) -> Array:
    network.eval()
    with mixed_precision():
        batches = np.array_split(rows, -(-len(rows) // _PREDICTED_AT_ONCE))
        return torch.cat([network(batch) for batch in batches]).float().sigmoid().cpu().numpy()
