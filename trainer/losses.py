"""Losses that pass over missing labels, which are NaN."""

from collections.abc import Sequence

from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits


def cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    known = ~labels.isnan()
    return binary_cross_entropy_with_logits(logits[known].float(), labels[known])


def squared_error(logits: Tensor, labels: Tensor) -> Tensor:
    known = ~labels.isnan()
    return (logits[known].float().sigmoid() - labels[known]).square().mean()


def vad_error(predicted: Tensor, targets: Sequence[Sequence[float]]) -> Tensor:
    """The mean absolute error."""
    wanted = predicted.new_tensor(targets)
    known = ~wanted.isnan()
    return (predicted[known] - wanted[known]).abs().sum() / known.sum().clamp(min=1)
