"""The files of a run, and its manifest."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from teeter.common.errors import InputError
from teeter.common.files import write_file
from teeter.common.json_text import to_json

FORMAT = 1


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @classmethod
    def finished(cls, path: Path) -> "RunFolder":
        run = cls(path)
        if not run.read_manifest().get("finished"):
            raise InputError(f"{path}: its training has not finished; go on with --resume")
        for needed in (run.model, run.header):
            if not needed.is_file():
                raise InputError(f"{needed}: missing from the run")
        return run

    @property
    def model(self) -> Path:
        return self.path / "actor.onnx"

    @property
    def header(self) -> Path:
        return self.path / "actor.h"

    @property
    def recipe(self) -> Path:
        return self.path / "recipe.toml"

    @property
    def robot(self) -> Path:
        return self.path / "robot.toml"

    @property
    def manifest(self) -> Path:
        return self.path / "manifest.json"

    @property
    def checkpoints(self) -> Path:
        return self.path / "checkpoints"

    @property
    def tensorboard(self) -> Path:
        return self.path / "tensorboard"

    def read_manifest(self) -> dict[str, Any]:
        if not self.manifest.is_file():
            raise InputError(f"{self.path}: not a run folder, as it has no {self.manifest.name}")
        try:
            manifest = json.loads(self.manifest.read_bytes())
            version = manifest["format"]
        except (ValueError, KeyError, TypeError, RecursionError):
            raise InputError(f"{self.manifest}: damaged, or not a teeter manifest") from None
        if version != FORMAT:
            raise InputError(
                f"{self.manifest}: format {version!r} is not the {FORMAT} that this teeter reads"
            )
        return manifest

    def manifest_with(self, **entries: Any) -> str:
        known = self.read_manifest() if self.manifest.exists() else {"format": FORMAT}
        return to_json(known | entries)

    def update_manifest(self, **entries: Any) -> None:
        write_file(self.manifest, self.manifest_with(**entries))
