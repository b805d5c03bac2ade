"""The 3D stage: hands the video and its stored masks to recon."""

import time

from recon.errors import NoModelError
from recon.workspace import Workspace
from streamvos.config.recon_settings import ReconSettings
from streamvos.core.atomic_files import require_free_space
from streamvos.core.progress import Progress
from streamvos.pipeline.build_model import build_model
from streamvos.pipeline.navigation import navigation_of
from streamvos.store.reader import MaskStore
from streamvos.store.results_folder import ResultsFolder
from streamvos.video.recording import Recording


def make_model(
    folder: ResultsFolder,
    store: MaskStore,
    recording: Recording,
    settings: ReconSettings,
    progress: Progress,
    device: str = "auto",
) -> None:
    """Or notes in the store why there is none. If it is interrupted, the same call goes on from there.

    The earlier model and report stay whole until the new model is.
    """
    from streamvos.core.devices import choose_device

    start, attributes, built, chosen = time.perf_counter(), store.attributes, None, choose_device(device)
    given = attributes.inputs, [path.stat().st_mtime_ns for path in attributes.survey.nav]
    work = Workspace(
        folder.model / "work", f"{attributes.streamvos_version} {settings!r} {attributes.survey!r} {given}"
    )
    try:
        built, attributes.no_model_reason = (
            build_model(work, store, recording, attributes.survey, navigation_of(store), settings, chosen, progress),
            None,
        )
    except NoModelError as error:
        attributes.no_model_reason = str(error)
    except ImportError as error:
        attributes.no_model_reason = f"a 3D library did not load ({error}); `streamvos doctor` says what it needs"
    except (RuntimeError, ValueError, IndexError) as error:
        # How COLMAP, Open3D and linear algebra give up on degenerate geometry. The cover is still worth reporting.
        require_free_space(folder.model)
        attributes.no_model_reason = f"the 3D stage failed ({type(error).__name__}: {error})"
    folder.clear_derived()
    folder.clear_model(keep="work")
    attributes.timings_s["reconstruct"] = time.perf_counter() - start
    store.save_attributes()
    if built:
        folder.take_model(built)
    work.remove()
