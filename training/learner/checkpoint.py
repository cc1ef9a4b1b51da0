"""Everything that training needs to go on from where it stopped."""

import pickle
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch

from teeter.common.errors import InputError
from teeter.common.files import replacing
from teeter.training.learner.ppo import BalancePPO

FORMAT = 1


@dataclass
class Position:
    """How far the curriculum has come. `finished` has a summary of each phase that is over."""

    steps: int = 0
    phase_steps: int = 0
    best: dict[str, Any] | None = None
    notches: list[int] | None = None
    finished: list[dict[str, Any]] = field(default_factory=list)


def _parts(learner: BalancePPO) -> dict[str, Any]:
    policy = learner.policy
    return {
        "policy": policy,
        "actor_optimizer": policy.optimizer,
        "critic_optimizer": policy.critic_optimizer,
    }


def save_checkpoint(path: Path, learner: BalancePPO, position: Position) -> None:
    states = {name: part.state_dict() for name, part in _parts(learner).items()}
    with replacing(path) as scratch:
        torch.save({"format": FORMAT, "position": asdict(position), **states}, scratch)


def load_checkpoint(path: Path, learner: BalancePPO) -> Position:
    try:
        saved = torch.load(path, weights_only=True)
        if saved["format"] != FORMAT:
            raise InputError(f"{path}: format {saved['format']!r} is not the {FORMAT} that this teeter reads")
        for name, part in _parts(learner).items():
            part.load_state_dict(saved[name])
        position = Position(**saved["position"])
    except (RuntimeError, ValueError, KeyError, EOFError, pickle.UnpicklingError):
        raise InputError(f"{path}: damaged, or made for other networks than the run's recipe has") from None
    learner.num_timesteps = position.steps
    return position
