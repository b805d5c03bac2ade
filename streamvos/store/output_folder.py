"""Who owns the files of an output folder: the one rule that every command follows.

A hidden list names the files that the product wrote there, each with a digest. Only a file that is listed and unchanged
is ever removed or replaced. New files are made in a hidden staging folder, and moved in once all of them are finished.
"""

import errno
import os
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Annotated, Literal

from filelock import FileLock, Timeout
from pydantic import AfterValidator, BaseModel

from streamvos.core.atomic_files import remove
from streamvos.core.digests import files_digest, text_digest
from streamvos.core.errors import InputError
from streamvos.core.json_records import read_record, write_record
from streamvos.store.file_groups import FileGroup
from streamvos.store.unlisted_files import recognise_unlisted

STATE_FOLDER = ".streamvos-files"


def _check_inside(name: str) -> str:
    as_read_anywhere = PureWindowsPath(name)
    if as_read_anywhere.root or ".." in as_read_anywhere.parts or Path(name).anchor:
        raise ValueError("it leads out of the folder")
    return name


_Name = Annotated[str, AfterValidator(_check_inside)]


class FileList(BaseModel):
    """The files that the product wrote in a folder."""

    format_version: Literal[1] = 1
    groups: dict[str, dict[_Name, str]] = {}
    """Each group's files, with their digests. A group that changes in place lists none: its patterns say which."""

    def digests(self) -> dict[str, str]:
        """Gives each listed file's digest, whatever its group."""
        return {name: digest for files in self.groups.values() for name, digest in files.items()}


class _Journal(BaseModel):
    """A replacement that has begun. Whoever finds one completes it."""

    staging: _Name
    stale: list[_Name]
    new: list[_Name]
    before: FileList
    after: FileList


def _digests(folder: Path, names: Iterable[str]) -> dict[str, str]:
    return {name: files_digest([folder / name]) for name in names}


def remove_files(folder: Path, names: Collection[str]) -> None:
    """Removes these files, and the subfolders that this leaves empty."""
    for name in names:
        (folder / name).unlink(missing_ok=True)
    parents = {parent for name in names for parent in PurePosixPath(name).parents[:-1]}
    for parent in sorted(parents, reverse=True):
        with suppress(OSError):
            (folder / parent).rmdir()


def _move_file(source: Path, target: Path) -> None:
    try:
        source.replace(target)  # shutil.move would copy over a file on Windows, which a kill leaves half done
    except OSError as error:
        if error.errno != errno.EXDEV:  # a subfolder may be a link to another disk
            raise
        shutil.move(source, target)


def _move_files(source: Path, target: Path, names: Iterable[str]) -> None:
    for name in names:
        if (source / name).exists():
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            _move_file(source / name, target / name)


@dataclass(frozen=True)
class OutputFolder:
    """A folder that a command writes to, and which may also hold its user's files."""

    path: Path

    @property
    def _list_file(self) -> Path:
        return self.path / STATE_FOLDER / "files.json"

    @property
    def _journal_file(self) -> Path:
        return self.path / STATE_FOLDER / "journal.json"

    def scratch(self, name: str) -> Path:
        """Gives the path of a hidden folder that is the product's alone, for work in progress."""
        return self.path / STATE_FOLDER / name

    def _read_list(self) -> FileList:
        stored = read_record(FileList, self._list_file, "Upgrade streamvos or, if it is damaged, delete it.")
        if stored:
            return stored
        return FileList(groups={group: _digests(self.path, names) for group, names in recognise_unlisted(self.path)})

    def _owned(self, file_list: FileList, group: FileGroup) -> list[str]:
        if group.name not in file_list.groups:
            return []
        if group.in_place:
            return group.existing(self.path)
        return [name for name, digest in file_list.groups[group.name].items() if self._has_digest(name, digest)]

    def _has_digest(self, name: str, digest: str | None) -> bool:
        return (self.path / name).is_file() and files_digest([self.path / name]) == digest

    def holds(self, *groups: FileGroup) -> bool:
        """Says whether any file that the product wrote for these groups is still there."""
        file_list = self._read_list()
        return any(self._owned(file_list, group) for group in groups)

    def owns(self, group: FileGroup, name: str) -> bool:
        """Says whether the product wrote this file for the group, and it is as it was then."""
        digest = self._read_list().groups.get(group.name, {}).get(name)
        return digest is not None and self._has_digest(name, digest)

    def owned(self, group: FileGroup) -> list[str]:
        """Lists the files that the product wrote for the group, and that are as they were then."""
        return self._owned(self._read_list(), group)

    def check(self, *groups: FileGroup, inputs: Collection[Path] = ()) -> None:
        """Refuses, by name, any file that writing these groups would touch and that is not the product's to touch.

        `inputs` are the files that the command reads, which it never replaces either.
        """
        self.check_inputs(*groups, inputs=inputs)
        file_list = self._read_list()
        for group in groups:
            self._check_subfolders(group)
            owned = set(self._owned(file_list, group))
            listed = file_list.groups.get(group.name, {})
            for name in (*group.existing(self.path), *listed):
                path = self.path / name
                if name in owned or not os.path.lexists(path):
                    continue
                if name in listed:
                    raise InputError(f"{path}: has been changed since it was written. Move or rename it to keep it.")
                raise InputError(
                    f"{path}: is in the way, and this command did not write it. Move it, or write elsewhere."
                )

    def check_inputs(self, *groups: FileGroup, inputs: Collection[Path]) -> None:
        """Refuses to replace or remove an input, or to put pictures in a folder that is read as frames or masks."""
        if not inputs:
            return
        protected = {path.resolve() for path in inputs}
        file_list = self._read_list()
        for group in groups:
            listed = group.existing(self.path) if group.in_place else file_list.groups.get(group.name, {})
            for path in (*group.picture_folders(self.path), *(self.path / name for name in listed)):
                if path.resolve() in protected:
                    raise InputError(f"{path}: is an input, and lies where the results go. Choose another --out.")

    def _check_subfolders(self, group: FileGroup) -> None:
        for parent in {parent for pattern in group.patterns for parent in PurePosixPath(pattern).parents}:
            if (self.path / parent).is_file():
                raise InputError(f"{self.path / parent}: is a file, not a folder. Move it, or choose another --out.")

    def check_unused(self, *groups: FileGroup, overwrite: bool) -> None:
        """Refuses to replace the product's own earlier files without `overwrite`."""
        if overwrite:
            return
        file_list = self._read_list()
        earlier = next((name for group in groups for name in self._owned(file_list, group)), None)
        if earlier:
            raise InputError(f"{self.path / earlier}: is there from before. Choose another --out, or pass --overwrite.")

    @contextmanager
    def locked(self, task: str = "run", wait_s: float = 1) -> Iterator[None]:
        """Keeps other processes from doing the same task here. The system frees the lock however this one ends.

        If nothing gets written, nothing is left behind.
        """
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path}: is a file, not a folder. Choose another --out.")
        is_new = not self.path.exists()
        lock_file = self.scratch(f"{task}.lock")
        lock_file.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(lock_file, timeout=wait_s, thread_local=False)
        try:
            lock.acquire()
        except Timeout as error:
            raise InputError(f"{self.path}: another run is writing here. Wait for it to end.") from error
        try:
            self.recover()
            yield
        finally:
            lock.release()
            with suppress(OSError):
                if set(lock_file.parent.iterdir()) <= {lock_file}:
                    remove(lock_file.parent)
                    if is_new:
                        self.path.rmdir()

    @contextmanager
    def _list_locked(self) -> Iterator[None]:
        with FileLock(self.scratch("files.lock")):
            self._complete_journal()
            yield

    def recover(self) -> None:
        """Completes a replacement that a kill cut short, or waits for one that is under way."""
        if self._journal_file.exists():
            with self._list_locked():
                pass

    def _complete_journal(self) -> None:
        journal = read_record(_Journal, self._journal_file, "Upgrade streamvos.")
        if journal:
            self._apply(self._sparing_changes(journal))

    def _sparing_changes(self, journal: _Journal) -> _Journal:
        """Keeps a replacement off the files that someone has saved since it stopped, which may be days ago."""
        before = journal.before.digests()
        after = journal.after.digests()

        def is_theirs(name: str) -> bool:
            in_place = name not in before and name not in after
            return not in_place and os.path.lexists(self.path / name) and not self._has_digest(name, before.get(name))

        for name in journal.new:
            if (self.path / journal.staging / name).exists() and is_theirs(name):
                raise InputError(
                    f"{self.path / name}: was saved while newer results waited to take its place. Move or rename it."
                )
        return journal.model_copy(update={"stale": [name for name in journal.stale if not is_theirs(name)]})

    def _apply(self, journal: _Journal) -> None:
        remove_files(self.path, journal.stale)
        _move_files(self.path / journal.staging, self.path, journal.new)
        write_record(journal.after, self._list_file)
        self._journal_file.unlink()

    @contextmanager
    def staging(self, name: str) -> Iterator[Path]:
        """Gives an empty hidden folder to make files in, for `publish`, and removes it afterwards."""
        staging = self.scratch(name)
        remove(staging)
        staging.mkdir(parents=True)
        try:
            yield staging
        finally:
            if not self._journal_file.exists():
                remove(staging)

    def publish(self, staging: Path, groups: Sequence[FileGroup], updating: Sequence[FileGroup] = ()) -> None:
        """Replaces the groups' files with the staged ones, in one step that a kill cannot leave half done.

        Earlier files that have no successor go, except those of the `updating` groups.
        """
        staged = {group: group.existing(staging) for group in (*updating, *groups)}
        with self._list_locked():
            self.check(*(group for group, names in staged.items() if names))
            before = self._read_list()
            after = before.model_copy(deep=True)
            stale: list[str] = []
            for group in groups:
                stale += sorted(set(self._owned(before, group)) - set(staged[group]))
                after.groups.pop(group.name, None)
                if staged[group]:
                    after.groups[group.name] = {} if group.in_place else _digests(staging, staged[group])
            new = [name for names in staged.values() for name in reversed(names)]
            source = staging.relative_to(self.path).as_posix()
            self._begin(_Journal(staging=source, stale=stale, new=new, before=before, after=after))

    def _begin(self, journal: _Journal) -> None:
        try:
            write_record(journal, self._journal_file)
            self._apply(journal)
        except KeyboardInterrupt:
            self._complete_journal()
            raise

    def take_over(self, staging: Path, new: Mapping[FileGroup, Collection[str]], stale: Collection[str]) -> None:
        """Adds staged files to their groups and removes the `stale` ones, in one step as `publish` does.

        It does not ask whose the files in the way are, so the caller must have copied any that are not the product's.
        """
        names = list(dict.fromkeys(name for group_names in new.values() for name in group_names))
        with self._list_locked():
            in_the_way = [name for name in (*stale, *names) if (self.path / name).is_file()]
            before = FileList(groups={"copied": _digests(self.path, in_the_way)})
            after = self._read_list()
            for group, group_names in new.items():
                after.groups.setdefault(group.name, {}).update(_digests(staging, group_names))
            source = staging.relative_to(self.path).as_posix()
            self._begin(_Journal(staging=source, stale=list(stale), new=names, before=before, after=after))

    @contextmanager
    def replacing(self, group: FileGroup, overwrite: bool, inputs: Collection[Path] = ()) -> Iterator[Path]:
        """Checks that a group may be written, gives a folder to write it in, and publishes that on success."""
        task = text_digest(group.name)
        with self.locked(task):
            self.check(group, inputs=inputs)
            self.check_unused(group, overwrite=overwrite)
            with self.staging(task) as staging:
                yield staging
                self.publish(staging, [group])

    def discard(self, *groups: FileGroup) -> None:
        """Removes the groups' files, but for any that has been changed since."""
        with self.staging("nothing") as empty:
            self.publish(empty, groups)

    def record(self, group: FileGroup, names: Iterable[str] = ()) -> None:
        """Adds to the list a group that is written in place, or files that have just been written for one."""
        with self._list_locked():
            file_list = self._read_list()
            file_list.groups.setdefault(group.name, {}).update(_digests(self.path, names))
            write_record(file_list, self._list_file)

    def move_aside(self, groups: Sequence[FileGroup], target: Path) -> None:
        """Moves the groups' files into another folder, where they keep their names."""
        with self._list_locked():
            file_list = self._read_list()
            write_record(file_list, self._list_file)  # without a list, files are known only while their store is here
            names = [name for group in reversed(groups) for name in self._owned(file_list, group)]
            _move_files(self.path, target, names)
            remove_files(self.path, names)
            for group in groups:
                file_list.groups.pop(group.name, None)
            write_record(file_list, self._list_file)
