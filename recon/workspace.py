"""Where a reconstruction keeps finished steps, so that an interrupted one goes on from there."""

from collections.abc import Callable
from pathlib import Path

from recon.sparse.keyframe_selection import KeyframeFolder
from streamvos.core.atomic_files import atomic_write, remove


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
            with atomic_write(path) as partial:
                make(partial)
        return path

    def remove(self) -> None:
        (self.path / "fingerprint.txt").unlink(missing_ok=True)  # first, so that what a kill leaves is never trusted
        remove(self.path)
