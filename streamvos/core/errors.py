"""Errors that are the user's to fix. Their messages are one line: the file, the cause and the remedy."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class InputError(Exception):
    """A file, an option or a setting cannot be used as given."""


def describe_invalid(error: "ValidationError") -> str:
    problem = error.errors()[0]
    if problem["type"] == "value_error":
        problem["msg"] = str(problem["ctx"]["error"])
    if not problem["loc"]:
        return problem["msg"]
    given = "" if problem["type"] in ("missing", "extra_forbidden") else f" = {problem['input']!r:.60}"
    reason = "no such setting" if problem["type"] == "extra_forbidden" else problem["msg"]
    return f"{'.'.join(map(str, problem['loc']))}{given}: {reason}"


def describe_error(error: BaseException) -> str:
    text = str(error) if isinstance(error, InputError | OSError) else f"{type(error).__name__}: {error}"
    if isinstance(error, OSError) and error.strerror:
        text = f"{error.filename or 'A file'}: {error.strerror}. Check the path, its permissions and the free space."
    return " ".join(text.split())
