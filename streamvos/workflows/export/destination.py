"""Where an export is written, and the checks that every kind shares."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from streamvos.core.errors import InputError
from streamvos.store.file_groups import FileGroup
from streamvos.store.input_files import find_videos
from streamvos.store.output_folder import OutputFolder
from streamvos.store.reader import MaskStore


def _require_same_masks(store: MaskStore) -> None:
    """Refuses if `run --overwrite` has ended since the store was opened. An export holds no lock on the results."""
    then = store.attributes
    now = MaskStore.open(store.path).attributes
    # `reconstruct --nav` changes the log and no mask.
    changed_inputs = {name for name, _ in then.inputs.items() ^ now.inputs.items()} - {"navigation"}
    if changed_inputs or then.provenance.masks != now.provenance.masks:
        raise InputError(f"{store.path.parent}: the masks were replaced during the export. Give the command again.")


def require_distinct_stems(stems: Sequence[str], store: MaskStore) -> None:
    """Refuses photos whose masks or points would be written to one file."""
    for stem, count in Counter(map(str.casefold, stems)).items():
        if count > 1:
            photos = store.attributes.source.paths[0]
            raise InputError(f"{photos}: has {count} photos named {stem}. Rename or move all but one, and run again.")


@contextmanager
def exporting(store: MaskStore, out: Path, group: FileGroup, overwrite: bool) -> Iterator[Path]:
    """Gives a folder to write the group in, and publishes that to `out` if all of it is of one run."""
    videos = []
    with suppress(InputError):  # not every export needs them
        videos = find_videos(store)
    with OutputFolder(out).replacing(group, overwrite, videos) as staging:
        try:
            yield staging
        except Exception:
            _require_same_masks(store)
            raise
        _require_same_masks(store)
