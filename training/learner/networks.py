"""Perceptrons that take raw inputs, and that may have the robot's two mirror symmetries built in."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import nn

from teeter.training.features import MIRRORS, Feature

INPUT_LIMIT = 5.0  # in units of each feature's scale


def _signs(parities: Sequence[int], mirrors: int) -> torch.Tensor:
    """The sign of each value under each mirror."""
    return torch.tensor([[(-1.0) ** (m & parity).bit_count() for parity in parities] for m in range(mirrors)])


class TiedLinear(nn.Module):
    """A dense layer whose weights are signed copies of fewer free ones, so that it commutes with mirroring.

    Either side is a list of parities, or a width: a hidden layer, made of one block of units for each mirror.
    With one mirror it is an ordinary layer.
    """

    weight_index: torch.Tensor
    weight_sign: torch.Tensor
    bias_sign: torch.Tensor

    def __init__(
        self, inputs: Sequence[int] | int, outputs: Sequence[int] | int, mirrors: int, gain: float
    ) -> None:
        super().__init__()
        rows = outputs // mirrors if isinstance(outputs, int) else len(outputs)
        if isinstance(outputs, int) and isinstance(inputs, int):
            free = torch.arange(rows * inputs).view(rows, mirrors, -1)
            index = torch.cat([free[:, torch.arange(mirrors) ^ m].flatten(1) for m in range(mirrors)])
            sign, bias_sign = torch.ones(index.shape), torch.ones(outputs)
        elif isinstance(outputs, int) and not isinstance(inputs, int):
            index = torch.arange(rows * len(inputs)).view(rows, -1).repeat(mirrors, 1)
            sign, bias_sign = _signs(inputs, mirrors).repeat_interleave(rows, 0), torch.ones(outputs)
        else:
            assert isinstance(inputs, int) and not isinstance(outputs, int)
            index = torch.arange(rows * inputs // mirrors).view(rows, -1).repeat(1, mirrors)
            signs = _signs(outputs, mirrors)
            sign, bias_sign = signs.T.repeat_interleave(inputs // mirrors, 1), signs.mean(0)
        self.free_weight = nn.Parameter(torch.randn(int(index.max()) + 1) * gain / index.shape[1] ** 0.5)
        self.free_bias = nn.Parameter(torch.zeros(rows))
        for name, value in {"weight_index": index, "weight_sign": sign, "bias_sign": bias_sign}.items():
            self.register_buffer(name, value, persistent=False)

    def dense(self) -> tuple[torch.Tensor, torch.Tensor]:
        """The whole weight matrix and bias."""
        weight = self.free_weight.index_select(0, self.weight_index.flatten()).view_as(self.weight_sign)
        bias = self.free_bias.repeat(len(self.bias_sign) // len(self.free_bias))
        return weight * self.weight_sign, bias * self.bias_sign


Layers = list[tuple[torch.Tensor, torch.Tensor]]


class Perceptron(nn.Module):
    """Reads the leading columns of an observation, one for each of `features`."""

    inverse_scale: torch.Tensor
    whitening: torch.Tensor

    def __init__(
        self,
        features: Sequence[Feature],
        widths: Sequence[int],
        outputs: Sequence[int],
        symmetric: bool,
        output_gain: float,
        activation: str = "tanh",
    ) -> None:
        super().__init__()
        self.activation = activation
        sides: list[Sequence[int] | int] = [[feature.parity or 0 for feature in features], *widths, outputs]
        gains = [1.0] * len(widths) + [output_gain]
        mirrors = MIRRORS if symmetric else 1
        self._tied = [
            TiedLinear(*pair, mirrors, gain) for pair, gain in zip(pairwise(sides), gains, strict=True)
        ]
        self.layers = nn.ModuleList(self._tied)
        parities = torch.tensor(sides[0]) % mirrors
        self._may_correlate = parities == parities[:, None]
        self.register_buffer("whitening", torch.eye(len(features)))
        self.register_buffer("inverse_scale", torch.tensor([1 / feature.scale for feature in features]))

    def normalise(self, observations: torch.Tensor) -> torch.Tensor:
        return (observations[..., : len(self.inverse_scale)] * self.inverse_scale).clamp_(
            -INPUT_LIMIT, INPUT_LIMIT
        )

    def dense(self) -> Layers:
        (weight, bias), *rest = (layer.dense() for layer in self._tied)
        return [(weight @ self.whitening, bias), *rest]

    @torch.no_grad()
    def whiten(self, inputs: torch.Tensor, floor: float, keep: bool) -> None:
        """Decorrelate the inputs as the first layer's weights see them, leaving the function as it is.

        Signals that differ only by a filter are nearly equal, and what matters lies in their differences.
        Gradient descent finds those slowly unless they are stretched.
        """
        moments = (inputs.T @ inputs).double() / len(inputs) * self._may_correlate
        variances, axes = torch.linalg.eigh(moments)
        whitening = (axes * (variances + floor).rsqrt() @ axes.T * self._may_correlate).float() * 0.5
        if keep:
            first = self._tied[0].free_weight.view(-1, len(whitening))
            first[:] = torch.linalg.solve(whitening, first @ self.whitening, left=False)
        self.whitening[:] = whitening

    def apply_layers(self, values: torch.Tensor, layers: Layers | None = None) -> torch.Tensor:
        """From normalised inputs. Pass `dense()` to save rebuilding it while the weights stand still."""
        *hidden, last = layers or self.dense()
        for layer in hidden:
            values = nn.functional.linear(values, *layer)
            values = getattr(nn.functional, self.activation + "_")(values)
        return nn.functional.linear(values, *last)

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        return self.apply_layers(self.normalise(observations))
