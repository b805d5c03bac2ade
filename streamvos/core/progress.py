"""How a stage reports its progress, without knowing who shows it."""

from typing import Protocol


class Progress(Protocol):
    """Receives how much of a stage is done. `total` is None where it is unknown."""

    def __call__(self, stage: str, done: int, total: int | None) -> None: ...


def no_progress(stage: str, done: int, total: int | None) -> None:
    """Ignores progress."""
