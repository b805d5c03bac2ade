"""Small JSON files that hold a person's work."""

from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from streamvos.core.atomic_files import write_text
from streamvos.core.errors import InputError, describe_invalid

R = TypeVar("R", bound=BaseModel)


def read_record(kind: type[R], path: Path, remedy: str) -> R | None:
    try:
        return kind.model_validate_json(path.read_bytes()) if path.exists() else None
    except ValidationError as error:
        raise InputError(f"{path}: cannot be read ({describe_invalid(error)}). {remedy}") from error


def write_record(record: BaseModel, path: Path) -> None:
    write_text(path, record.model_dump_json(indent=1), durable=True)
