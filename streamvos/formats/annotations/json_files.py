"""Finds annotation files in JSON, and tells LabelMe's from COCO's."""

import json
from pathlib import Path

from streamvos.core.errors import InputError
from streamvos.core.text_files import read_text
from streamvos.formats.annotations.coco import parse_coco
from streamvos.formats.annotations.labelme import parse_labelme
from streamvos.formats.annotations.outlines import Annotation
from streamvos.formats.class_list import CLASS_LIST_NAME


def read_annotations(path: Path) -> list[Annotation]:
    """Reads a LabelMe file, which holds one image, or a COCO file, which holds any number."""
    try:
        document = json.loads(read_text(path))
        return [parse_labelme(path, document)] if "shapes" in document else parse_coco(path, document)
    except FileNotFoundError as error:
        raise InputError(f"{path}: there is no such file. Check the path.") from error
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path}: is not LabelMe or COCO JSON ({cause}). Export it again.") from error


def list_annotation_files(folder: Path) -> list[Path]:
    """Lists the folder's JSON files that appear to be of either kind."""
    return [path for path in sorted(folder.iterdir()) if _is_annotation_file(path)]


def _is_annotation_file(path: Path) -> bool:
    if path.suffix.lower() != ".json" or path.name.startswith(".") or path.name == CLASS_LIST_NAME:
        return False
    content = read_text(path)
    return "shapes" in content or "annotations" in content
