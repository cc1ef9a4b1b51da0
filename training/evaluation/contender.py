"""A policy under evaluation, with what is known of its training."""

from dataclasses import dataclass
from typing import Any

from teeter.training.evaluation.trial import Subject
from teeter.training.interface import from_metadata
from teeter.training.policy import SHIPPED, Policy
from teeter.training.recipe import Recipe, load_recipe
from teeter.training.robot import Robot
from teeter.training.run_folder import RunFolder
from teeter.training.worlds import Ranges, full_ranges

SPEED_COMMANDS = {"speed_command", "speed_reference", "tutorial_speed_command"}


@dataclass(frozen=True)
class Contender:
    """`recipe` is None for a bare ONNX file."""

    name: str
    policy: Policy
    subject: Subject
    recipe: Recipe | None
    manifest: dict[str, Any]

    @classmethod
    def of(cls, policy: Policy, name: str) -> "Contender":
        run = RunFolder(policy.path if policy.path.is_dir() else policy.path.parent)
        own = policy.path.is_dir() or policy.path == SHIPPED
        recipe = load_recipe(run.recipe)[0] if own and run.recipe.exists() else None
        manifest = run.read_manifest() if policy.path.is_dir() else {}
        return cls(name, policy, Subject.of(policy), recipe, manifest)

    @property
    def drives(self) -> bool:
        """Whether it was ever meant to follow commands."""
        taught = self.recipe is None or any(phase.drive for phase in self.recipe.phases)
        return taught and not SPEED_COMMANDS.isdisjoint(self.policy.interface.observations)

    @property
    def trained_ranges(self) -> Ranges | None:
        """The span of every world that training could draw, including what widening reached.

        Ranges are relative to a description, so they say nothing about any robot but the one trained for.
        """
        robot, described = self.policy.robot, from_metadata(self.policy.program.actor.metadata, self.name)
        if self.recipe is None or described is None or described[1] != robot:
            return None
        chosen = [worlds for phase in self.recipe.phases for worlds in (phase, *phase.also)]
        reached = [phase["ranges"] for phase in self.manifest.get("phases", [])]
        return envelope(robot, [*(self.recipe.ranges_of(robot, worlds) for worlds in chosen), *reached])

    def provenance(self) -> dict[str, Any]:
        return {
            "path": self.policy.path.name,
            "digest": self.policy.program.digest.hex(),
            "training_seed": self.recipe.seed if self.recipe else None,
            "training_steps": self.manifest.get("steps"),
            "training_versions": self.manifest.get("versions"),
            "trained_ranges": self.trained_ranges,
        }


def envelope(robot: Robot, range_sets: list[Ranges]) -> Ranges:
    full = [full_ranges(robot, ranges) for ranges in range_sets]
    return {
        name: (min(each[name][0] for each in full), max(each[name][1] for each in full)) for name in full[0]
    }
