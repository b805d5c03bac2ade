"""Runs transects away from the batch's own process, here or on a Ray cluster, so that a crash costs only one."""

import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from streamvos.core.errors import InputError, describe_error
from streamvos.core.progress import Progress, no_progress

_LOCK_WAIT_S = 20
"""A worker that was given up for dead may take a moment to let go of its folder."""
_RETRIES = 3
_CORES_A_TASK = 2


@dataclass(frozen=True)
class Task:
    videos: Sequence[Path]
    out: Path
    options: dict[str, Any]
    overwrite: bool


@dataclass(frozen=True)
class Outcome:
    summary: dict[str, Any] | None = None
    error: str = ""


def run_task(task: Task, progress: Progress = no_progress) -> Outcome:
    from streamvos.config.run_options import RunOptions
    from streamvos.pipeline.inputs import RunInputs
    from streamvos.pipeline.survey_run import carry_out
    from streamvos.store.results_folder import ResultsFolder

    folder = ResultsFolder(task.out)
    try:
        job = RunInputs.prepare(task.videos, RunOptions.of(**task.options))
        with folder.locked(_LOCK_WAIT_S):
            return Outcome(carry_out(job, folder, task.overwrite, progress).summary)
    except Exception as error:  # whatever it is, it belongs in this transect's row
        return Outcome(error=describe_error(error))


def _serve(parent: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    logging.getLogger("streamvos").addHandler(logging.NullHandler())

    def die_with_parent() -> None:
        process = multiprocessing.parent_process()
        assert process
        process.join()
        os._exit(1)

    threading.Thread(target=die_with_parent, daemon=True).start()
    with suppress(EOFError):
        while True:
            parent.send(run_task(parent.recv(), lambda stage, done, total: parent.send((stage, done, total))))


def run_here(tasks: Sequence[Task], progress: Progress) -> Iterator[tuple[int, Outcome]]:
    """One at a time, since one already uses every core. The process is kept, so start-up is paid once."""
    context, process = multiprocessing.get_context("spawn"), None
    try:
        for index, task in enumerate(tasks):
            if process is None:
                pipe, theirs = context.Pipe()
                (process := context.Process(target=_serve, args=(theirs,), daemon=True)).start()
                theirs.close()
            try:
                pipe.send(task)
                while not isinstance(message := pipe.recv(), Outcome):
                    progress(f"{index + 1}/{len(tasks)} {message[0]}", *message[1:])
            except (EOFError, ConnectionError):
                process.join()
                message = Outcome(error=f"It crashed (exit code {process.exitcode}), perhaps for lack of memory.")
                process = None
            yield index, message
    finally:
        if process:
            process.kill()
            process.join()


def run_on_ray(
    tasks: Sequence[Task], address: str, gpu_share: float | None, progress: Progress
) -> Iterator[tuple[int, Outcome]]:
    """Ray gives the task of a worker that dies to another, which goes on from what is stored."""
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
    try:
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        has_gpus = any(node.get("GPU") for node in nodes)
        if gpu_share and not has_gpus:
            raise InputError(
                f"{address}: the cluster has no GPU, so its tasks would wait for ever. Leave out --gpu-share."
            )
        remote = ray.remote(run_task).options(
            num_cpus=min(_CORES_A_TASK, max(node.get("CPU", 0) for node in nodes) or 1),
            num_gpus=float(has_gpus) if gpu_share is None else gpu_share,
            max_retries=_RETRIES,
        )
        waiting = {remote.remote(task): index for index, task in enumerate(tasks)}
        while waiting:
            progress("Transects", len(tasks) - len(waiting), len(tasks))
            for done in ray.wait(list(waiting), timeout=1)[0]:
                try:
                    outcome = ray.get(done)
                except ray.exceptions.RayError as error:
                    outcome = Outcome(error=f"{describe_error(error):.300}")
                yield waiting.pop(done), outcome
    finally:
        ray.shutdown()
