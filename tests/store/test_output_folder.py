"""The rule on files, on folders that hold a few words."""

from pathlib import Path

import pytest
from helpers import snapshot, write_file

from streamvos import InputError
from streamvos.store.file_groups import FileGroup
from streamvos.store.output_folder import OutputFolder

TABLES = FileGroup("tables", ("*.csv",))


def write_tables(path, text, names):
    with OutputFolder(path).replacing(TABLES, overwrite=True) as staging:
        for name in names:
            write_file(staging / name, text)


@pytest.fixture
def half_replaced(tmp_path, monkeypatch):
    """A replacement that a spreadsheet stopped, by holding open.csv as it does on Windows."""
    write_tables(tmp_path, "old", ["open.csv", "stale.csv", "z.csv"])
    replace = Path.replace

    def replace_unless_open(source, target):
        if Path(target).name == "open.csv":
            raise PermissionError(13, "The file is in use", str(target))
        return replace(source, target)

    with monkeypatch.context() as patched:
        patched.setattr(Path, "replace", replace_unless_open)
        patched.setattr("shutil.move", replace_unless_open)
        with pytest.raises(PermissionError):
            write_tables(tmp_path, "new", ["added.csv", "open.csv", "z.csv"])
    return tmp_path


@pytest.mark.parametrize("theirs", ["open.csv", "added.csv"])
def test_a_replacement_that_is_taken_up_stops_at_what_was_saved_meanwhile(half_replaced, theirs):
    write_file(half_replaced / theirs)
    with pytest.raises(InputError, match=theirs):
        OutputFolder(half_replaced).recover()
    (half_replaced / theirs).rename(half_replaced / "kept.txt")
    OutputFolder(half_replaced).recover()
    assert snapshot(half_replaced) == {"added.csv": b"new", "open.csv": b"new", "z.csv": b"new", "kept.txt": b"mine"}


@pytest.mark.parametrize("theirs", ["stale.csv", "z.csv"])
def test_a_replacement_that_is_taken_up_does_not_touch_again_what_it_has_done(half_replaced, theirs):
    write_file(half_replaced / theirs)
    OutputFolder(half_replaced).recover()
    assert snapshot(half_replaced) == {"added.csv": b"new", "open.csv": b"new", "z.csv": b"new", theirs: b"mine"}
