"""Pictures and figures as parts of a page that is one file."""

import base64
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib import rc_context
from matplotlib.figure import Figure

from streamvos.core.atomic_files import atomic_write
from streamvos.core.images import encode_jpeg
from streamvos.core.types import Array
from streamvos.report.wording import EVIDENCE_WORDS, range_text


def _data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def embed_jpeg(rgb: Array) -> str:
    """Encodes a picture as a data URL."""
    return _data_url("image/jpeg", encode_jpeg(rgb))


def save_figure(figure: Figure, path: Path) -> None:
    """Saves a figure in the format of the path's suffix. An SVG has no date or random ids, so it is reproducible."""
    with rc_context({"axes.formatter.min_exponent": 6, "svg.hashsalt": "streamvos"}), atomic_write(path) as partial:
        figure.savefig(partial, dpi=150, metadata={"Date": None} if path.suffix == ".svg" else None)


def save_and_embed_svg(figure: Figure, path: Path) -> str:
    """Saves a figure at `path`, and returns it as a data URL."""
    save_figure(figure, path)
    return _data_url("image/svg+xml", path.read_bytes())


def render(template: str, **values: Any) -> str:
    """Fills one of this package's Jinja templates, escaping the values."""
    templates = Environment(loader=PackageLoader("streamvos.report", "."), autoescape=True, undefined=StrictUndefined)
    return templates.get_template(template).render(evidence_words=EVIDENCE_WORDS, range_text=range_text, **values)
