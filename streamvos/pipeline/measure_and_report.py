"""The last stage: measures the survey, and writes its tables, figures, page and summary."""

import logging
from functools import partial
from pathlib import Path

from streamvos.core.errors import InputError
from streamvos.core.progress import Progress
from streamvos.pipeline.navigation import load_navigation
from streamvos.store.file_groups import REPORT
from streamvos.store.reader import MaskStore
from streamvos.store.results_folder import ResultsFolder

log = logging.getLogger("streamvos")
_MEASURED_MODEL_FILES = ("classes.tif", "height.tif", "ortho.tif", "preview.npz")


def _check_model_files(model_folder: Path) -> None:
    for path in (model_folder / name for name in _MEASURED_MODEL_FILES):
        if not path.is_file():
            raise InputError(f"{path}: is missing from the 3D model. Put it back, or run `streamvos reconstruct`.")


def check_audit_file(home: ResultsFolder) -> None:
    """Reads any audit before the long stages, since the report will, and brings it to the present format."""
    if home.audit.exists():
        from streamvos.ecology.audit import upgrade_audit

        upgrade_audit(home)


def _without_lost_model(store: MaskStore) -> MaskStore:
    """Leaves out of the summary's provenance a model that is gone. The store keeps it, in case it is put back."""
    if store.attributes.provenance.model is None:
        return store
    description = ResultsFolder(store.path.parent).model / "model.json"
    log.warning("%s: is missing, so the figures are those without a 3D model.", description)
    return store.with_attributes(store.attributes.with_provenance(model=None))


def check_report_inputs(store: MaskStore) -> None:
    """Finds out whether a report could be written, without the time that writing it takes."""
    from recon.model_info import ModelInfo
    from streamvos.trajectory.scale import scale_survey

    ResultsFolder(store.path.parent).check(REPORT)
    info = None
    if store.model_folder:
        _check_model_files(store.model_folder)
        info = ModelInfo.read(store.model_folder)
    scale_survey(store.odometry, store.series.time_s, store.attributes.survey, partial(load_navigation, store), info)


def write_report(store: MaskStore, model_folder: Path | None, audit_file: Path, out: Path, progress: Progress) -> None:
    """Measures the masks and any model, and writes all the files of the report into `out`."""
    from streamvos.ecology.measurements import measure_survey
    from streamvos.report.tables import write_summary, write_tables
    from streamvos.report.transect_page import write_transect_page

    progress("Writing the report", 0, None)
    if model_folder:
        _check_model_files(model_folder)
    else:
        store = _without_lost_model(store)
    measurements = measure_survey(store, model_folder, audit_file, partial(load_navigation, store))
    write_tables(out, measurements)
    write_transect_page(
        out, store, measurements, model_folder, ResultsFolder(store.path.parent).thumbnails, audit_file.parent
    )
    write_summary(out, measurements)
