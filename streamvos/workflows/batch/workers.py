"""Runs transects away from the batch's own process, here or on a Ray cluster, so that a crash costs only one."""

import logging
import multiprocessing
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from logging.handlers import BufferingHandler
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from streamvos.core.errors import EXPECTED_ERRORS, InputError, describe_error
from streamvos.core.progress import Progress, no_progress

_LOCK_WAIT_S = 20
"""A worker that was given up for dead may take a moment to let go of its folder."""
_EXIT_WAIT_S = 5
_RETRIES = 3
_CORES_PER_TASK = 2


@dataclass(frozen=True)
class Task:
    """One transect's run."""

    videos: Sequence[Path]
    out: Path
    shared_options: dict[str, Any]
    own_options: dict[str, Any]
    """Those of its row or its sidecar files, which take the place of the shared ones."""
    overwrite: bool


@dataclass(frozen=True)
class Outcome:
    """Whether a task has results, and why not."""

    error: str = ""
    traceback: str = ""
    """Of an error that is a fault in the program."""
    redone_for: Sequence[str] = ()
    """What had changed since its earlier results, which were replaced."""
    warnings: Sequence[str] = ()
    """Those that were logged in its process, which has no terminal."""

    def describe(self) -> str:
        """Words it for the terminal."""
        if self.error:
            return f"FAILED. {self.error}"
        return f"done again, since these changed: {', '.join(self.redone_for)}" if self.redone_for else "done"


@dataclass(frozen=True)
class _ProgressMessage:
    stage: str
    done: int
    total: int | None


def outcome_of(work: Callable[[], object]) -> Outcome:
    """Does one transect's work. Whatever goes wrong belongs in its row, so nothing is raised."""
    try:
        work()
    except EXPECTED_ERRORS as error:
        return Outcome(error=describe_error(error))
    except Exception as error:
        return Outcome(error=describe_error(error), traceback=traceback.format_exc())
    return Outcome()


@contextmanager
def _collected_warnings() -> Iterator[list[logging.LogRecord]]:
    handler = BufferingHandler(capacity=sys.maxsize)
    handler.setLevel(logging.WARNING)
    log = logging.getLogger("streamvos")
    log.addHandler(handler)
    try:
        yield handler.buffer
    finally:
        log.removeHandler(handler)


def run_task(task: Task, progress: Progress = no_progress) -> Outcome:
    """Runs one transect in this process, or runs it again if its own labels or cells have changed."""
    from streamvos.config.run_options import RunOptions
    from streamvos.core.atomic_files import remove
    from streamvos.pipeline.contradicted_masks import ContradictedMaskError
    from streamvos.pipeline.inputs import RunInputs
    from streamvos.pipeline.stages import run_stages
    from streamvos.store.results_folder import ResultsFolder
    from streamvos.workflows.batch.redoing import changes_to_redo

    changes: list[str] = []

    def run() -> None:
        folder = ResultsFolder(task.out)
        inputs = RunInputs.prepare(task.videos, RunOptions.of(**task.shared_options | task.own_options))
        with folder.locked(wait_s=_LOCK_WAIT_S):
            if not task.overwrite:
                changes.extend(changes_to_redo(inputs, folder, task.own_options))
            try:
                run_stages(inputs, folder, task.overwrite or bool(changes), progress)
            except ContradictedMaskError as error:
                raise InputError(f"{error} A manifest's `mask_is` cell says so for its row alone.") from error
            remove(folder.tokens)  # they only speed up teaching, and would be most of a large batch's size

    with _collected_warnings() as records:
        outcome = outcome_of(run)
        return replace(outcome, redone_for=changes, warnings=[record.getMessage() for record in records])


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)


def _serve(parent: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()

    def send_progress(stage: str, done: int, total: int | None) -> None:
        parent.send(_ProgressMessage(stage, done, total))

    with suppress(EOFError, ConnectionError):
        while True:
            task = parent.recv()
            parent.send(run_task(task, send_progress))


def run_here(tasks: Sequence[Task], progress: Progress) -> Iterator[tuple[int, Outcome]]:
    """Runs the tasks in a child process, and yields each one's index and outcome.

    They go one at a time, since one already uses every core. The process is kept, so start-up is paid once.
    """
    context = multiprocessing.get_context("spawn")
    process = None
    try:
        for index, task in enumerate(tasks):
            if process is None:
                pipe, child_end = context.Pipe()
                process = context.Process(target=_serve, args=(child_end,))
                process.start()
                child_end.close()
            try:
                pipe.send(task)
                while isinstance(message := pipe.recv(), _ProgressMessage):
                    progress(f"{index + 1}/{len(tasks)} {message.stage}", message.done, message.total)
            except EOFError, ConnectionError:
                process.join()
                message = Outcome(error=f"It crashed (exit code {process.exitcode}), perhaps for lack of memory.")
                process = None
            yield index, message
    finally:
        if process:
            pipe.close()  # so that it ends by itself, and frees what its libraries hold
            process.join(_EXIT_WAIT_S)
            process.kill()
            process.join()


def _join_cluster(address: str) -> Any:
    try:
        import ray
    except ImportError as error:
        raise InputError("--ray needs Ray. Install it on every node with: pip install 'streamvos[ray]'") from error
    try:
        ray.init(address=address, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
        raise InputError(
            f"{address}: cannot join a Ray cluster there ({describe_error(error):.120}). Check the address and token."
        ) from error
    return ray


def run_on_ray(
    tasks: Sequence[Task], address: str, gpu_share: float | None, progress: Progress
) -> Iterator[tuple[int, Outcome]]:
    """Runs the tasks on a Ray cluster, and yields each one's index and outcome as it ends.

    Ray gives the task of a worker that dies to another, which goes on from what is stored.
    """
    ray = _join_cluster(address)
    try:
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        has_gpus = any(node.get("GPU") for node in nodes)
        if gpu_share and not has_gpus:
            raise InputError(
                f"{address}: the cluster has no GPU, so its tasks would wait for ever. Leave out --gpu-share."
            )
        if gpu_share is None:
            gpu_share = 1.0 if has_gpus else 0.0
        cores = min(_CORES_PER_TASK, max(node.get("CPU", 0) for node in nodes) or 1)
        remote = ray.remote(run_task).options(num_cpus=cores, num_gpus=gpu_share, max_retries=_RETRIES)
        waiting = {remote.remote(task): index for index, task in enumerate(tasks)}
        while waiting:
            progress("Transects", len(tasks) - len(waiting), len(tasks))
            finished, _ = ray.wait(list(waiting), timeout=1)
            for reference in finished:
                try:
                    outcome = ray.get(reference)
                except ray.exceptions.RayError as error:
                    outcome = Outcome(error=f"{describe_error(error):.300}")
                yield waiting.pop(reference), outcome
    finally:
        ray.shutdown()
