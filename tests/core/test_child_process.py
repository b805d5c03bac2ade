import os
import signal
import subprocess
import sys

import psutil
import pytest
from helpers import wait_for

from streamvos.core.child_process import ChildCrashError, ChildImportError, call_in_child


def test_the_answer_comes_from_another_process_whatever_that_prints():
    assert call_in_child("os:getppid") == os.getpid()
    assert call_in_child("os:write", 1, b"noise") == 5


def test_an_error_keeps_its_type_and_says_where_it_arose():
    with pytest.raises(ValueError, match=r"(?s)No closing quotation.*shlex\.py"):
        call_in_child("shlex:split", "'")


def test_a_native_crash_and_a_missing_library_are_told_apart():
    with pytest.raises(ChildCrashError, match="Segmentation fault"):
        call_in_child("ctypes:string_at", 0)
    with pytest.raises(ChildImportError, match="no_such_library"):
        call_in_child("no_such_library:solve")


def test_a_script_in_the_current_folder_is_not_taken_for_a_library(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [entry for entry in sys.path if entry])
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pickle.py").write_text("raise SystemExit(1)")
    assert call_in_child("os:getcwd") == str(tmp_path)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_the_child_and_its_files_do_not_outlive_the_parent(ending, tmp_path):
    script = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
        "from streamvos.core.child_process import call_in_child; call_in_child('time:sleep', 600)"
    )
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.DEVNULL, env=environment) as parent:
        (child,) = wait_for(psutil.Process(parent.pid).children)
        parent.send_signal(ending)
    wait_for(lambda: has_ended(child))
    assert not list(tmp_path.iterdir())
