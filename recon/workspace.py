"""Where a reconstruction keeps finished steps, so that an interrupted one resumes from there."""

from collections.abc import Callable
from pathlib import Path

from recon.sparse.keyframe_folder import KeyframeFolder
from streamvos.core.atomic_files import atomic_write, remove


class Workspace:
    """A folder of cached intermediate results, valid for one set of inputs."""

    def __init__(self, path: Path, fingerprint: str) -> None:
        """Opens the folder, and empties it if its work was done under another `fingerprint` of the inputs."""
        self.path = path
        self._fingerprint_path = path / "fingerprint.txt"
        if not self._fingerprint_path.exists() or self._fingerprint_path.read_text("utf-8") != fingerprint:
            self.remove()
            path.mkdir(parents=True)
            self._fingerprint_path.write_text(fingerprint, "utf-8")
        self.keyframes = KeyframeFolder(path / "keyframes")

    def cached(self, name: str, make: Callable[[Path], object]) -> Path:
        """Returns the cached file or folder of this name. If it is missing, `make` first writes it, atomically."""
        path = self.path / name
        if not path.exists():
            with atomic_write(path) as partial:
                make(partial)
        return path

    def remove(self) -> None:
        """Deletes the folder."""
        self._fingerprint_path.unlink(missing_ok=True)  # first, so that what a kill leaves is never trusted
        remove(self.path)
