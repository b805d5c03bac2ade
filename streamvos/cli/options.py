"""Options that several commands share, in groups whose fields are the Python API's keywords."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

Videos = Annotated[list[Path], Argument(metavar="VIDEO...", help="A video, its parts in order, or a folder of frames.")]
ResultsDir = Annotated[Path, Argument(metavar="DIR", help="A results folder.")]
MovedVideo = Annotated[
    list[Path] | None,
    Option(metavar="PATH", help="Where the video is now, if it cannot be found. Repeat for its parts."),
]
Out = Annotated[Path, Option(metavar="DIR", help="Where the results go.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace earlier results in the same place.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON instead of a table.")]
Config = Annotated[Path | None, Option(metavar="FILE", help="TOML settings to lay over the preset.")]
Device = Annotated[str, Option(metavar="NAME", help="auto, cpu, cuda, or another torch device.")]
Preset = Annotated[str, Option(metavar="NAME", help="fast, default, accurate or live.")]
Classes = Annotated[
    str | None, Option(metavar="NAME_OR_FILE", help="A class list: coral, benthic, imageclef or a JSON file.")
]
Host = Annotated[str, Option(metavar="ADDRESS", help="Any but loopback needs the token.", rich_help_panel="Page")]
Port = Annotated[int | None, Option(min=0, max=65535, help="Default: 8765, or any free one.", rich_help_panel="Page")]
Token = Annotated[
    str | None, Option(envvar="STREAMVOS_TOKEN", help="Default: a new one each time.", rich_help_panel="Page")
]


def _scale(name: str, metavar: str, text: str, **more: Any) -> Any:
    return Option(name, metavar=metavar, help=text, rich_help_panel="Scale and position", **more)


def _trim(name: str, metavar: str, text: str) -> Any:
    return Option(name, metavar=metavar, help=text, rich_help_panel="What to leave out")


@dataclass
class Recogniser:
    """What makes the masks."""

    model: Annotated[
        str, Option(metavar="NAME_OR_PATH", help="coral, benthic, a model file, or a Hugging Face id or folder.")
    ] = "coral"
    preset: Preset = "default"
    config: Config = None
    device: Device = "auto"


@dataclass
class LeftOut:
    """What is left out."""

    start: Annotated[str | None, _trim("--start", "TIME", "Where the transect starts, like 90 or 1:30.")] = None
    end: Annotated[str | None, _trim("--end", "TIME", "Where it ends.")] = None
    skip: Annotated[list[str] | None, _trim("--skip", "TIME-TIME", "A stretch, like 2:10-2:45. Repeat for more.")] = (
        None
    )
    ignore: Annotated[Path | None, _trim("--ignore", "MASK", "White on what is fixed in view, like a gripper.")] = None


@dataclass
class Masks(LeftOut):
    """What is labelled, and what is left out."""

    mask: Annotated[Path | None, Option(help="The first frame's mask, or a folder of masks named by frame number.")] = (
        None
    )
    mask_is: Annotated[
        str | None,
        Option(
            metavar="complete|partial",
            help="Whether what a mask leaves unmarked is not coral, or unknown. Needed if it contradicts the model.",
        ),
    ] = None
    no_3d: Annotated[bool, Option("--no-3d", help="Masks and cover only.")] = False


@dataclass
class Points:
    """Point counts to learn from."""

    points: Annotated[
        Path | None, Option(metavar="FILE", help="CoralNet or CPCe points to learn from, or a folder of them.")
    ] = None


@dataclass
class ScaleSources:
    """The sources of scale and position."""

    nav: Annotated[list[Path] | None, _scale("--nav", "FILE", "CSV, GPX or .tlog. Repeat for several.")] = None
    nav_offset_s: Annotated[
        float | None, _scale("--nav-offset", "SECONDS", "How far the log's clock is ahead of the video's.")
    ] = None
    nav_units: Annotated[str | None, _scale("--nav-units", "m|ft", "For lengths whose heading names no unit.")] = None
    nav_system: Annotated[int | None, _scale("--nav-system", "ID", "Which vehicle of a .tlog, if it asks.")] = None
    video_start: Annotated[
        datetime | None,
        _scale("--video-start", "TIME", "Like 2024-08-15T14:03:22+02:00.", parser=datetime.fromisoformat),
    ] = None
    length_m: Annotated[float | None, _scale("--length", "METRES", "The transect's length, end to end.")] = None
    altitude_m: Annotated[
        float | None, _scale("--altitude", "METRES", "The camera's usual height above the seabed.")
    ] = None
    laser_spacing_m: Annotated[float | None, _scale("--lasers", "METRES", "The distance between two laser dots.")] = (
        None
    )


@dataclass
class Scale(ScaleSources):
    """Those sources, and the lens that a 3D model is made with."""

    intrinsics: Annotated[Path | None, _scale("--intrinsics", "FILE", "JSON calibration of the camera.")] = None


@dataclass
class Forget:
    """What was given before, and is taken back."""

    forget: Annotated[
        list[str] | None, _scale("--forget", "OPTION", "Take back one that was given before, like length or nav.")
    ] = None


@dataclass
class Measures:
    """How areas and patches are measured."""

    belt_width_m: Annotated[float | None, _scale("--belt-width", "METRES", "Measure only a strip this wide.")] = None
    min_patch_cm2: Annotated[float | None, _scale("--min-patch", "CM2", "The smallest patch listed. Default 10.")] = (
        None
    )


RUN = (Masks, Recogniser, Scale, Measures)


def taking[Command: Callable[..., None]](*groups: type, **defaults: Any) -> Callable[[Command], Command]:
    """Gives a command the groups' options, which it receives as `**options`."""

    def extend(command: Command) -> Command:
        own = [p for p in inspect.signature(command).parameters.values() if p.kind is not p.VAR_KEYWORD]
        fields = (p for group in groups for p in inspect.signature(group).parameters.values())
        shared = [p.replace(kind=p.KEYWORD_ONLY, default=defaults.get(p.name, p.default)) for p in fields]
        command.__signature__ = inspect.Signature([*own, *shared])  # type: ignore[attr-defined]
        command.__annotations__ |= {p.name: p.annotation for p in shared}
        return command

    return extend
