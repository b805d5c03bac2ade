"""Where a reconstruction keeps finished steps, so that an interrupted one goes on from there."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from recon.keyframes import KeyframeFolder


class Progress(Protocol):
    def __call__(self, stage: str, done: int, total: int | None) -> None: ...


def no_progress(stage: str, done: int, total: int | None) -> None:
    pass


class Workspace:
    def __init__(self, path: Path, fingerprint: str) -> None:
        """Work done under another `fingerprint`, which stands for all of the inputs, is thrown away."""
        self.path, stamp = path, path / "fingerprint.txt"
        if not stamp.exists() or stamp.read_text("utf-8") != fingerprint:
            self.remove()
            path.mkdir(parents=True)
            stamp.write_text(fingerprint, "utf-8")
        self.keyframes = KeyframeFolder(path / "keyframes")

    def made(self, name: str, make: Callable[[Path], object]) -> Path:
        """The file or folder of this name, made now unless it is there. It only ever appears whole."""
        path = self.path / name
        if not path.exists():
            partial = path.with_name(f"partial-{name}")
            make(partial)
            partial.replace(path)
        return path

    def remove(self) -> None:
        if self.path.exists():
            shutil.rmtree(self.path)
