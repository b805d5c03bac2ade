"""The files that each command may write, in groups that are replaced together."""

import glob
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Self

from streamvos.video.photos import IMAGE_SUFFIXES

DIGIT = "[0-9]"


@dataclass(frozen=True)
class FileGroup:
    """Files that belong together, such as a report with its tables."""

    name: str
    patterns: tuple[str, ...]
    """Globs, from the output folder, of every file that it may hold. What the first matches is put in place last."""
    in_place: bool = False
    """Its files change as a run goes on, so they are known by these patterns and not by their content."""

    @classmethod
    def of_names(cls, name: str, files: Iterable[str]) -> Self:
        """Makes a group of exactly these file names."""
        return cls(name, tuple(map(glob.escape, files)))

    def existing(self, folder: Path) -> list[str]:
        """Lists what lies in the folder under the group's names, whoever wrote it."""
        found = []
        for pattern in self.patterns:
            matches = glob.glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207 (Path.glob cannot escape)
            names = sorted(Path(match).as_posix() for match in matches)
            found += [name for name in names if "**" not in pattern or not (folder / name).is_dir()]
        return list(dict.fromkeys(found))

    def picture_folders(self, folder: Path) -> list[Path]:
        """Lists the existing folders, this one or below it, in which the group may put a picture."""
        patterns = map(PurePosixPath, self.patterns)
        parents = {str(pattern.parent) for pattern in patterns if pattern.suffix in IMAGE_SUFFIXES}
        return [folder / name for name in FileGroup(self.name, tuple(parents)).existing(folder)]


STORE_ARRAYS = (
    *("masks", "seabed", "frame", "time_s", "class_px", "seabed_px"),
    *("motion", "confidence", "novelty", "doubt", "keyframe", "labelled", "damaged"),
)


def store_patterns(store: str) -> tuple[str, ...]:
    """Lists the files of a zarr store of this name, with those that zarr leaves when it is killed."""
    files = ("zarr.json", "zarr.*.partial", f"c/**/{DIGIT}*")
    in_arrays = (f"{store}/{array}/{file}" for array in STORE_ARRAYS for file in files)
    return (f"{store}/zarr.json", f"{store}/zarr.*.partial", *in_arrays)


COLMAP_FILES = ("cameras.bin", "images.bin", "points3D.bin", "rigs.bin", "frames.bin")
MODEL_FILES = (
    *("model.json", "coral.ply", "coral.glb", "reef.ply", "reef.glb", "cameras.csv"),
    *("ortho.tif", "classes.tif", "height.tif", "preview.npz"),
)

MASKS = FileGroup(
    "masks", (*store_patterns("masks.zarr"), f"thumbnails/frame-{DIGIT * 7}.jpg", "resume.npz"), in_place=True
)
MODEL = FileGroup(
    "model",
    (
        *(f"model/{name}" for name in MODEL_FILES),
        *(f"model/sparse/{folder}{name}" for folder in ("", f"{DIGIT}*/") for name in COLMAP_FILES),
    ),
)
REPORT = FileGroup(
    "report",
    (
        *("summary.json", "coverage.csv", "transect.csv", "patches.csv", "patches.geojson", "report.html"),
        *("coverage.png", "coverage.svg", "map.svg", "track.svg", "sizes.svg", "rugosity.svg"),
    ),
)
POINT_COUNTS = FileGroup("point counts", ("points.csv", "points.png", "points.svg"))
RESULTS = (MASKS, MODEL, POINT_COUNTS, REPORT)
"""All that a new run makes stale."""
MASK_DISAGREEMENT = FileGroup("mask disagreement", ("mask-disagreement.png",))

RECORDING = FileGroup(
    "recording",
    tuple(f"recording/{name}" for name in ("dive.json", "started.txt", "navigation.tlog", f"part-{DIGIT * 4}.*")),
    in_place=True,
)
DIVE_MASKS = FileGroup(
    "dive masks", ("recording/recording.masks/classes.json", f"recording/recording.masks/{DIGIT}*.png")
)
LABELS = FileGroup("labels", ("*.png", "classes.json"))
DRAWN_LABELS = FileGroup("drawn labels", ("*.png",))
"""Those of the labels that a person saved in the editor. The others it only took over from another tool."""
BATCH = FileGroup(
    "batch",
    (
        "report.html",
        "transects.csv",
        "sites.csv",
        "changes.csv",
        "cover_long.csv",
        "photos.csv",
        "campaign.json",
        "sites.svg",
    ),
)
DEMO = FileGroup("demo", ("demo.mp4", "demo.mask.png", "demo.nav.csv"))


def classified_photos(stems: Iterable[str]) -> FileGroup:
    """Gives the group that `classify` writes for photos of these names."""
    tables = ("cover.csv", "regions.json", "classes.json", "boxes.txt", "polygons.txt", "provenance.json")
    pictures = (name for stem in stems for name in (f"masks/{stem}.png", f"overlays/{stem}.jpg"))
    return FileGroup.of_names("classified photos", [*tables, *pictures])


def single_file(kind: str, path: Path) -> FileGroup:
    """Gives the group of one file, such as an overlay video, whose output folder is the one that it lies in."""
    return FileGroup.of_names(f"{kind} {path.name}", [path.name])
