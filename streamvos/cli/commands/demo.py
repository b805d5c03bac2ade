"""`streamvos demo`."""

from pathlib import Path

import typer

from streamvos.cli.options import Device, Out, Overwrite, Preset
from streamvos.cli.terminal import plain_errors, progress_bar, show_outcome


def demo(
    out: Out = Path("streamvos-demo"), preset: Preset = "default", device: Device = "auto", overwrite: Overwrite = False
) -> None:
    """Render a short transect with a mask for its first frame, and run on it."""
    from streamvos.workflows.demo.survey import run_demo

    with plain_errors(), progress_bar() as progress:
        outcome = run_demo(out, preset, device, overwrite, progress)
    typer.echo(f"True cover of the rendered seabed: {outcome.true_cover_pct:.1f}%")
    show_outcome(outcome.results, wanted_model=True)
