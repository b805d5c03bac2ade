"""The run, stage by stage: decode, propagate, store, reconstruct, measure, report.

Each stage imports its own heavy libraries, so that a command loads only those that it uses.
"""

import logging
import time
from collections.abc import Sequence
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from recon.navigation import Navigation
from recon.settings import NoModelError
from recon.workspace import Progress, no_progress
from streamvos import results
from streamvos.errors import InputError
from streamvos.formats.camera import check_intrinsics, read_intrinsics
from streamvos.formats.navigation import read_navigation
from streamvos.formats.user_masks import UserMasks, masks_beside
from streamvos.settings import Settings, describe_invalid, load_settings, with_config
from streamvos.store.folder import ResultsFolder
from streamvos.store.masks import MaskStore
from streamvos.store.schema import Attributes, ModelNote
from streamvos.store.source import describe_source, reopen_source
from streamvos.survey import Survey
from streamvos.video.recording import Recording

PathArg = str | PathLike[str]
log = logging.getLogger("streamvos")


def _paths(given: PathArg | Sequence[PathArg]) -> list[Path]:
    return [Path(given)] if isinstance(given, str | PathLike) else [Path(path) for path in given]


def _survey(known: Survey, given: dict[str, Any]) -> Survey:
    given = {name: value for name, value in given.items() if value is not None}
    if nav := given.pop("nav", ()):
        given["nav"] = [path.resolve() for path in _paths(nav)]
    try:
        return Survey.model_validate(known.model_dump() | given)
    except ValidationError as error:
        raise InputError(f"{describe_invalid(error)}.") from error


def _with_camera(settings: Settings, intrinsics: PathArg | None, recording: Recording) -> Settings:
    if intrinsics:
        recon = settings.recon.model_copy(update={"intrinsics": read_intrinsics(Path(intrinsics))})
        settings = settings.model_copy(update={"recon": recon})
    check_intrinsics(settings.recon.intrinsics, recording.square_size)
    return settings


def _navigation(store: MaskStore) -> Navigation | None:
    survey, source = store.attributes.survey, store.attributes.source
    return read_navigation(survey, source.filmed, float(np.nanmax(store.series.time_s))) if survey.nav else None


def _check_navigation(survey: Survey, recording: Recording) -> None:
    """Before the long stages, so that a wrong log costs seconds."""
    if survey.nav and recording.photos:
        raise InputError(f"{recording.paths[0]}: a folder of pictures has no clock to match --nav to. Use --length.")
    if survey.nav:
        read_navigation(survey, recording.filmed, recording.duration_s())


def _reconstruct(
    folder: ResultsFolder, store: MaskStore, recording: Recording, settings: Settings, progress: Progress
) -> None:
    start = time.perf_counter()
    try:
        from streamvos.modelling import build_model

        build_model(folder, store, recording, settings.recon, _navigation(store), progress)
        store.attributes.no_model_reason = None
    except NoModelError as error:
        folder.clear_model()
        store.attributes.no_model_reason = str(error)
    except ImportError as error:
        store.attributes.no_model_reason = f"a 3D library did not load ({error}); `make install` adds what it needs"
    except (RuntimeError, ValueError, IndexError) as error:
        # How COLMAP, Open3D and linear algebra give up on degenerate geometry. The cover is still worth reporting.
        folder.clear_model(keep="work")
        store.attributes.no_model_reason = f"the 3D stage failed ({type(error).__name__}: {error})"
    store.attributes.timings_s["reconstruct"] = time.perf_counter() - start
    store.save_attributes()


def _report(folder: ResultsFolder, store: MaskStore, progress: Progress) -> results.Results:
    from streamvos.measure.figures import measure
    from streamvos.report.files import write_files
    from streamvos.report.page import write_page

    progress("Writing the report", 0, None)
    figures = measure(store, folder.model, lambda: _navigation(store))
    folder.clear_derived()
    write_files(folder, figures)
    write_page(folder, store, figures)
    return results.open(folder.path)


def run(
    video: PathArg | Sequence[PathArg],
    mask: PathArg | None = None,
    out: PathArg | None = None,
    *,
    no_3d: bool = False,
    model: PathArg = "coral",
    preset: str = "default",
    config: PathArg | None = None,
    device: str = "auto",
    intrinsics: PathArg | None = None,
    overwrite: bool = False,
    progress: Progress = no_progress,
    **survey: Any,
) -> results.Results:
    """Turns one recording into a results folder. `survey` takes the fields of `streamvos.survey.Survey`.

    Bad input raises InputError before anything is written. If no 3D model can be made, the rest is still returned,
    and the summary's `no_model_reason` says why.
    """
    start = time.perf_counter()
    recording = Recording(_paths(video))
    source = recording.paths[0].absolute()
    folder = ResultsFolder(Path(out or f"{source.name if recording.photos else source.stem}.streamvos"))
    folder.check_free(overwrite)
    settings = _with_camera(load_settings(preset, Path(config) if config else None), intrinsics, recording)
    known = _survey(Survey(), survey)
    _check_navigation(known, recording)
    mask_path = Path(mask) if mask else masks_beside(source)
    masks = UserMasks(mask_path, recording.size, [photo.stem for photo in recording.photos])
    checked = time.perf_counter()

    from streamvos.segment.propagator import Propagator
    from streamvos.segmenting import lessons, segment

    propagator = Propagator(Path(model), settings.segment, device)
    loaded, card = time.perf_counter(), propagator.model.card
    if masks:
        log.info("Learning from %s (%d labelled frame%s).", mask_path, len(masks), "s" * (len(masks) > 1))
    else:
        log.info("No mask was given or found beside the video, so the %r model works alone.", card.name)
    propagator.teach(lessons(recording, masks))
    folder.clear()
    means = "whatever the user's masks mark, in any class" if masks.mark_anything else card.coral_means
    attributes = Attributes(
        streamvos_version=version("streamvos"),
        classes=list(masks.classes),
        settings=settings.model_dump(mode="json"),
        survey=known,
        model=ModelNote(name=card.name, coral_means=means, credit=card.credit, user_masks=mask_path),
        source=describe_source(recording, folder.path),
    )
    segment(recording, masks, propagator, folder, attributes, progress)
    del propagator
    store = MaskStore.open(folder.store)
    store.attributes.timings_s = {
        "startup": loaded - checked,
        "segment": time.perf_counter() - loaded + checked - start,
    }
    store.save_attributes()
    if not no_3d:
        _reconstruct(folder, store, recording, settings, progress)
    return _report(folder, store, progress)


def _open_finished(path: PathArg) -> tuple[ResultsFolder, MaskStore]:
    folder = ResultsFolder(Path(path))
    store = MaskStore.open(folder.store)
    store.require_complete()
    return folder, store


def reconstruct(
    path: PathArg,
    config: PathArg | None = None,
    intrinsics: PathArg | None = None,
    progress: Progress = no_progress,
    **survey: Any,
) -> results.Results:
    """The 3D stage alone, then the report. Options that are not given keep the values that the folder has."""
    folder, store = _open_finished(path)
    attributes, recording = store.attributes, reopen_source(store)
    settings = _with_camera(with_config(attributes.settings, Path(config) if config else None), intrinsics, recording)
    attributes.settings["recon"] = settings.recon.model_dump(mode="json")
    attributes.survey = _survey(attributes.survey, survey)
    _check_navigation(attributes.survey, recording)
    _reconstruct(folder, store, recording, settings, progress)
    return _report(folder, store, progress)


def report(path: PathArg, progress: Progress = no_progress, **survey: Any) -> results.Results:
    """The tables, figures and report alone, from the stored masks and model."""
    folder, store = _open_finished(path)
    store.attributes.survey = _survey(store.attributes.survey, survey)
    made = _report(folder, store, progress)
    store.save_attributes()
    return made
