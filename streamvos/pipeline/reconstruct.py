"""The 3D stage: makes a model from the stored masks, or finds out why there can be none."""

import importlib.util
import re
import time
from dataclasses import dataclass

from recon.errors import NoModelError
from recon.workspace import Workspace
from streamvos.config.settings import Settings
from streamvos.core.atomic_files import require_free_space
from streamvos.core.child_process import ChildCrashError, ChildImportError
from streamvos.core.progress import Progress
from streamvos.pipeline.build_model import build_model
from streamvos.pipeline.navigation import load_navigation
from streamvos.store.provenance import model_provenance
from streamvos.store.reader import MaskStore
from streamvos.store.results_folder import ResultsFolder
from streamvos.store.schema import StoreAttributes
from streamvos.video.recording import Recording

# torch, Open3D and OpenCV each raise a general error of their own, and say so only in its text.
_OUT_OF_MEMORY = re.compile(
    r"out of memory|insufficient memory|bad_alloc|(can't|cannot|failed to) allocate", re.IGNORECASE
)


@dataclass(frozen=True)
class ModelOutcome:
    """How the stage ended."""

    attributes: StoreAttributes
    """The store's, with the model's provenance or the reason that there is none."""
    computer_failed: bool = False
    """The footage may be fine: a library or memory failed. The steps that were done are kept for another try."""


def _did_not_load(error: Exception) -> str:
    return f"a 3D library did not load ({error}); `streamvos doctor` says what it needs"


def missing_library() -> str | None:
    """Says why no 3D model can be made on this computer, if none can."""
    if not importlib.util.find_spec("pycolmap"):  # only the pose solver's process imports it
        return "pycolmap is not installed; pass --no-3d, and run `streamvos reconstruct` on a computer that has it"
    try:
        importlib.import_module("open3d")
    except (ImportError, OSError) as error:
        return _did_not_load(error)
    return None


def reconstruct_model(
    store: MaskStore, recording: Recording, staging: ResultsFolder, device: str, progress: Progress
) -> ModelOutcome:
    """Builds the 3D model in the staging folder. If it is interrupted, the same call goes on from there.

    Any error but poor footage, a missing library, a crash of the pose solver or a lack of memory is raised.
    """
    from streamvos.core.devices import choose_device

    started = time.perf_counter()
    attributes = store.attributes
    settings = Settings.model_validate(attributes.settings).recon
    provenance = model_provenance(settings)
    torch_device = choose_device(device)

    def outcome(reason: str | None, computer_failed: bool = False) -> ModelOutcome:
        timings_s = attributes.timings_s | {"reconstruct": time.perf_counter() - started}
        changed = attributes.updated(no_model_reason=reason, timings_s=timings_s)
        return ModelOutcome(changed.with_provenance(model=None if reason else provenance), computer_failed)

    if reason := missing_library():
        return outcome(reason, computer_failed=True)
    navigation = load_navigation(store)
    fingerprint = (
        f"{provenance!r} {attributes.provenance.masks!r} {attributes.survey.updated(nav=[])!r} {attributes.inputs}"
    )
    workspace = Workspace(ResultsFolder(store.path.parent).workspace, fingerprint)
    try:
        built = build_model(
            workspace, store, recording, attributes.survey, navigation, settings, torch_device, progress
        )
    except NoModelError as error:
        require_free_space(workspace.path)
        workspace.remove()
        return outcome(str(error))
    except ChildImportError as error:
        return outcome(_did_not_load(error), computer_failed=True)
    except ChildCrashError as error:
        require_free_space(workspace.path)
        return outcome(f"the solver of the camera's poses crashed ({error})", computer_failed=True)
    except Exception as error:
        require_free_space(workspace.path)
        if not (isinstance(error, MemoryError) or _OUT_OF_MEMORY.search(str(error))):
            error.add_note("The masks are stored. `streamvos report` gives the cover without a new 3D model.")
            raise
        return outcome(
            "the computer ran out of memory; try a smaller depth_pixels or voxels_per_range", computer_failed=True
        )
    built.rename(staging.model)
    return outcome(None)
