"""The command line."""

import atexit
import gc
import sys

import typer

from streamvos.cli.commands.audit import audit
from streamvos.cli.commands.batch import batch
from streamvos.cli.commands.classify import classify
from streamvos.cli.commands.demo import demo
from streamvos.cli.commands.doctor import doctor
from streamvos.cli.commands.evaluate import evaluate
from streamvos.cli.commands.export import export
from streamvos.cli.commands.label import label
from streamvos.cli.commands.live import live
from streamvos.cli.commands.points import points
from streamvos.cli.commands.reconstruct import reconstruct
from streamvos.cli.commands.report import report
from streamvos.cli.commands.run import run
from streamvos.cli.commands.train import train
from streamvos.core.allocator import keep_freed_memory

app = typer.Typer(
    help="Coral masks, cover and a masked 3D model from reef transect video.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
_PANELS = {
    "Survey": (run, batch, classify, live, doctor, demo),
    "Results": (reconstruct, report, export, points),
    "Label and check": (label, train, audit, evaluate),
}
for panel, commands in _PANELS.items():
    for command in commands:
        app.command("eval" if command is evaluate else None, rich_help_panel=panel)(command)


def _skip_last_collection() -> None:
    """Saves a second at exit, unless transformers has loaded Triton, which would list its objects as leaked."""
    if "triton" not in sys.modules:
        gc.freeze()


def main() -> None:
    """Runs the command line."""
    # The libraries make a million objects that last as long as the process, which the collector would keep revisiting.
    gc.set_threshold(50_000)
    atexit.register(_skip_last_collection)
    keep_freed_memory()
    app(prog_name="streamvos")
