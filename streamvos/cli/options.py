"""Options that several commands share."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

_SCALE = "Scale and position"

ResultsDir = Annotated[Path, Argument(metavar="DIR", help="A results folder.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace earlier results in the same place.")]
Config = Annotated[Path | None, Option(metavar="FILE", help="TOML settings to lay over the preset.")]
Intrinsics = Annotated[Path | None, Option(metavar="FILE", help="JSON calibration of the camera, if it is known.")]
Preset = Annotated[str, Option(metavar="NAME", help="fast, default or accurate.")]
Device = Annotated[str, Option(metavar="NAME", help="auto, cpu, cuda, or another torch device.")]
Nav = Annotated[
    list[Path] | None, Option(metavar="FILE", help="CSV, GPX or .tlog. Repeat for several.", rich_help_panel=_SCALE)
]
NavOffset = Annotated[
    float | None,
    Option(metavar="SECONDS", help="How far the log's clock is ahead of the video's.", rich_help_panel=_SCALE),
]
NavUnits = Annotated[
    str | None, Option(metavar="m|ft", help="For lengths whose heading names no unit.", rich_help_panel=_SCALE)
]
VideoStart = Annotated[
    datetime | None,
    Option(
        metavar="TIME",
        parser=datetime.fromisoformat,
        help="When the video starts, like 2024-08-15T14:03:22+02:00.",
        rich_help_panel=_SCALE,
    ),
]
Length = Annotated[
    float | None, Option(metavar="METRES", help="The transect's length, end to end.", rich_help_panel=_SCALE)
]
Altitude = Annotated[
    float | None, Option(metavar="METRES", help="The camera's usual height above the seabed.", rich_help_panel=_SCALE)
]
Lasers = Annotated[
    float | None, Option(metavar="METRES", help="The distance between two parallel laser dots.", rich_help_panel=_SCALE)
]
BeltWidth = Annotated[
    float | None, Option(metavar="METRES", help="Measure only a strip this wide.", rich_help_panel=_SCALE)
]
MinPatch = Annotated[
    float | None, Option(metavar="CM2", help="The smallest patch that is listed. Default 10.", rich_help_panel=_SCALE)
]
