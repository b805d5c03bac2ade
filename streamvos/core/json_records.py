"""Small JSON files that must outlast a power cut, such as a person's answers."""

from pathlib import Path

from pydantic import BaseModel, ValidationError

from streamvos.core.atomic_files import write_text
from streamvos.core.errors import InputError, describe_invalid


def read_record[R: BaseModel](kind: type[R], path: Path, remedy: str) -> R | None:
    """Reads and validates a record. None if there is no such file."""
    try:
        return kind.model_validate_json(path.read_bytes()) if path.exists() else None
    except ValidationError as error:
        raise InputError(f"{path}: cannot be read ({describe_invalid(error)}). {remedy}") from error


def write_record(record: BaseModel, path: Path) -> None:
    """Writes a record atomically and durably."""
    write_text(path, record.model_dump_json(indent=1), durable=True)
