"""Every frame's mask as a palette PNG, laid out as DAVIS results are."""

from contextlib import closing
from pathlib import Path

from streamvos.core.classes import CORAL
from streamvos.core.images import resize_labels
from streamvos.core.progress import Progress
from streamvos.core.threads import parallel_map
from streamvos.formats.class_list import CLASS_LIST_NAME, write_class_list
from streamvos.formats.masks.mask_image import write_mask
from streamvos.store.file_groups import FileGroup
from streamvos.store.reader import MaskStore
from streamvos.workflows.export.destination import exporting, require_distinct_stems


def export_davis(store: MaskStore, out: Path, overwrite: bool, progress: Progress) -> Path:
    """Writes `out`/VIDEO/00000.png and so on. A photo's mask has its name and size. Returns the video's folder."""
    source = store.attributes.source
    stems = source.frame_names or [f"{frame:05d}" for frame in store.frames]
    require_distinct_stems(stems, store)
    names = [f"{source.name}/{stem}.png" for stem in stems]
    group = FileGroup.of_names(f"davis {source.name}", [*names, f"{source.name}/{CLASS_LIST_NAME}"])
    with exporting(store, out, group, overwrite) as staging:
        (staging / source.name).mkdir()
        if store.attributes.classes != list(CORAL):  # or whatever reads these would take every class for coral
            write_class_list(staging / source.name, store.attributes.classes)

        def write_row(row: int) -> None:
            frame = store.frames[row]
            size = source.photo_sizes[frame] if source.photo_sizes else store.size
            write_mask(staging / names[row], resize_labels(store.mask(frame), size))

        with closing(parallel_map(write_row, range(len(names)))) as written:
            for done, _ in enumerate(written, 1):
                progress("Writing masks", done, len(names))
    return out / source.name
