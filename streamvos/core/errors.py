"""Errors that are the user's to fix. Their messages are one line: the file, the cause and the remedy."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class InputError(Exception):
    """A file, an option or a setting cannot be used as given."""


class NotReplacedError(Exception):
    """No new 3D model, or no transect of a batch, could be made, so the earlier results were left as they were."""


EXPECTED_ERRORS = (InputError, NotReplacedError, OSError)
"""Those that a line explains. Any other is a fault in the program, and keeps its traceback."""


def describe_invalid(error: ValidationError) -> str:
    """Describes the first problem that pydantic found: the key, its value and the reason."""
    problem = error.errors()[0]
    reason = problem["msg"]
    if problem["type"] == "value_error":
        reason = str(problem["ctx"]["error"])
    if not problem["loc"]:
        return reason
    key = ".".join(map(str, problem["loc"]))
    if problem["type"] == "extra_forbidden":
        return f"{key}: no such setting"
    if problem["type"] == "missing":
        return f"{key}: {reason}"
    return f"{key} = {problem['input']!r:.60}: {reason}"


def describe_error(error: BaseException) -> str:
    """Describes any error in one line."""
    if isinstance(error, OSError) and error.strerror:
        text = f"{error.filename or 'A file'}: {error.strerror}. Check the path, its permissions and the free space."
    elif isinstance(error, EXPECTED_ERRORS):
        text = str(error)
    else:
        text = f"{type(error).__name__}: {error}"
    return " ".join(text.split())
