"""Calls a function in a new Python process, which shares no library with this one and can crash alone.

multiprocessing would import the user's main script there, and with it torch.
"""

import os
import pickle
import pkgutil
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import traceback
from pathlib import Path
from typing import Any

_ARGUMENTS = "arguments.pickle"
_OUTCOME = "outcome.pickle"
_OUTPUT = "output.txt"


class ChildCrashError(Exception):
    """The process ended without an answer. The message gives the signal or the exit code."""


class ChildImportError(ImportError):
    """The function's module, or a library that it imports, did not load."""


def call_in_child(function: str, *arguments: object) -> Any:
    """Calls the function named as "module:function" in a new process, and returns or raises what it does.

    All of these must pickle. The process ends when this one does, however that happens.
    """
    with tempfile.TemporaryDirectory(prefix="streamvos-", ignore_cleanup_errors=True) as scratch:
        folder = Path(scratch)
        (folder / _ARGUMENTS).write_bytes(pickle.dumps(arguments))
        exit_code = _run_child(function, folder)
        if exit_code or not (folder / _OUTCOME).exists():
            crash = ChildCrashError(_describe_exit(exit_code))
            crash.add_note((folder / _OUTPUT).read_text("utf-8", "replace"))
            raise crash
        result, error = pickle.loads((folder / _OUTCOME).read_bytes())
    if error:
        raise error
    return result


def _run_child(function: str, folder: Path) -> int:
    command = [sys.executable, "-P", "-c", f"import {__name__}; {__name__}._answer()", function, str(folder)]
    search_path = os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path)
    environment = os.environ | {"PYTHONPATH": search_path, "TMPDIR": str(folder)}
    with (
        (folder / _OUTPUT).open("wb") as output,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=output, stderr=output, env=environment) as child,
    ):
        try:
            return child.wait()
        finally:
            child.kill()
            child.wait()


def _describe_exit(exit_code: int) -> str:
    return f"signal {-exit_code}, {signal.strsignal(-exit_code)}" if exit_code < 0 else f"exit code {exit_code}"


def _end_with_parent(scratch: Path) -> None:
    """Ends this process once its standard input closes, which the system does when the parent is killed."""
    # On Windows, libraries hang as they load if a thread is reading the standard input itself.
    lifeline = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def watch() -> None:
        os.read(lifeline, 1)
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _call(name: str, folder: Path) -> object:
    try:
        function = pkgutil.resolve_name(name)
    except (ImportError, OSError, RuntimeError) as error:  # pycolmap wraps the cause in a RuntimeError
        raise ChildImportError(str(error.__cause__ or error)) from error
    return function(*pickle.loads((folder / _ARGUMENTS).read_bytes()))


def _answer() -> None:
    """Runs the child's side of `call_in_child`."""
    name = sys.argv[1]
    folder = Path(sys.argv[2])
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    _end_with_parent(folder)
    outcome: tuple[object, Exception | None]
    try:
        outcome = _call(name, folder), None
    except Exception as error:
        error.add_note(f"In a process of its own:\n{''.join(traceback.format_tb(error.__traceback__))}")
        outcome = None, error
    (folder / _OUTCOME).write_bytes(pickle.dumps(outcome))
    os._exit(0)  # a library that crashes as it unloads must not cost the answer
