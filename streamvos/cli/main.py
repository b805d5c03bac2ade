"""The command line. Each command imports its stage when it runs, so that --help stays quick."""

import atexit
import gc

import typer

from streamvos.cli import diving, labelling, results, surveying
from streamvos.memory import keep_freed_memory

app = typer.Typer(
    help="Coral masks, cover and a masked 3D model from reef transect video.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
_PANELS = {
    "Survey": (surveying.run, surveying.batch, surveying.classify, diving.live, diving.doctor, surveying.demo),
    "Results": (results.reconstruct, results.report, results.export, results.points),
    "Label and check": (labelling.label, labelling.train, labelling.audit, results.evaluate),
}
for panel, commands in _PANELS.items():
    for command in commands:
        app.command("eval" if command is results.evaluate else None, rich_help_panel=panel)(command)


def main() -> None:
    # The libraries make a million objects that last as long as the process, which the collector would keep revisiting.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    keep_freed_memory()
    app(prog_name="streamvos")
