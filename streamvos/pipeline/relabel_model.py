"""Gives a 3D model the classes of new masks. Its shape and colours stay as they are."""

from streamvos.core.atomic_files import atomic_write, remove
from streamvos.core.errors import InputError
from streamvos.core.progress import Progress
from streamvos.pipeline.build_model import legend_of
from streamvos.pipeline.reconstruct import missing_library
from streamvos.store.reader import MaskStore
from streamvos.store.results_folder import ResultsFolder

_NEEDED_FILES = ("reef.ply", "reef.glb", "classes.tif", "height.tif", "sparse/0/images.bin")


def check_relabelling(store: MaskStore) -> None:
    """Finds out, before the masks are redone, whether the store's model could be relabelled."""
    if store.model_folder is None:
        return
    if reason := missing_library():
        raise InputError(f"{store.model_folder}: cannot be given new labels, since {reason}.")
    for path in (store.model_folder / name for name in _NEEDED_FILES):
        if not path.is_file():
            raise InputError(f"{path}: is missing from the 3D model. Put it back, or run `streamvos reconstruct`.")


def relabel_model(before: MaskStore, after: MaskStore, progress: Progress) -> None:
    """Puts a copy of the first store's model, if it has one, beside the second, with the second's classes."""
    folder = ResultsFolder(after.path.parent)
    remove(folder.model)
    if before.model_folder is None:
        return
    from recon.dense.relabelling import relabel

    with atomic_write(folder.model) as partial, folder.staging("views") as scratch:
        relabel(before.model_folder, partial, after.labels, legend_of(after), scratch, progress)
