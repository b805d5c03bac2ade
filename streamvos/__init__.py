"""Coral masks, cover and a masked 3D model from reef transect video."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from streamvos.core.errors import InputError, NotReplacedError
    from streamvos.pipeline.survey_run import run
    from streamvos.segmentation.propagator import Propagator
    from streamvos.store.results import Results, open

__all__ = ["InputError", "NotReplacedError", "Propagator", "Results", "open", "run"]

_MODULES = {
    "InputError": "core.errors",
    "NotReplacedError": "core.errors",
    "Propagator": "segmentation.propagator",
    "Results": "store.results",
    "open": "store.results",
    "run": "pipeline.survey_run",
}


def __getattr__(name: str) -> Any:
    """Imports on first use, since torch takes seconds to load and most commands do without it."""
    if name not in _MODULES:
        raise AttributeError(f"module 'streamvos' has no attribute {name!r}")
    return getattr(import_module(f"streamvos.{_MODULES[name]}"), name)
