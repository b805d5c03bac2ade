"""Coral masks, cover and a masked 3D model from reef transect video."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from streamvos.errors import InputError
    from streamvos.pipeline import run
    from streamvos.results import Results, open
    from streamvos.segment.propagator import Propagator

__all__ = ["InputError", "Propagator", "Results", "open", "run"]

_HOMES = {
    "InputError": "errors",
    "Propagator": "segment.propagator",
    "Results": "results",
    "open": "results",
    "run": "pipeline",
}


def __getattr__(name: str) -> Any:
    """Imports on first use, since torch takes seconds to load and most commands do without it."""
    if name not in _HOMES:
        raise AttributeError(f"module 'streamvos' has no attribute {name!r}")
    return getattr(import_module(f"streamvos.{_HOMES[name]}"), name)
