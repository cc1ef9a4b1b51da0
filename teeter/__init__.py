"""Take a control policy from simulation to a microcontroller, and prove each step."""

import importlib
from typing import Any

# Loaded on first use, so that the command line starts quickly.
_PUBLIC = {
    "Controller": "training.controller",
    "InputError": "common.errors",
    "Report": "common.checks",
    "TeeterError": "common.errors",
    "compile_model": "codegen.compiler",
    "compile_to_folder": "codegen.api",
    "evaluate": "training.evaluation.api",
    "identify": "training.identification.api",
    "load_policy": "training.policy",
    "load_robot": "training.robot",
    "run": "pipeline",
    "run_hil": "hil.api",
    "run_study": "training.study.api",
    "train": "training.train",
}

__all__ = list(_PUBLIC)


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'teeter' has no attribute {name!r}")
    return getattr(importlib.import_module(f"teeter.{_PUBLIC[name]}"), name)
