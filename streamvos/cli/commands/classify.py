"""`streamvos classify`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument

from streamvos.cli.options import Out, Overwrite, Recogniser, taking
from streamvos.cli.terminal import PARTLY_DONE, plain_errors, progress_bar


@taking(Recogniser)
def classify(
    images: Annotated[list[Path], Argument(metavar="IMAGES...", help="Photos, or folders of them.")],
    out: Out,
    overwrite: Overwrite = False,
    **options: Any,
) -> None:
    """Give each photo a mask, an overlay, its cover, and regions as boxes and polygons."""
    from streamvos.workflows.classify import classify

    with plain_errors(), progress_bar() as progress:
        classified = classify(images, out, overwrite=overwrite, progress=progress, **options)
    total = len(classified.table)
    typer.echo(f"Classified {total - classified.failed} of {total} photos. Table: {out / 'cover.csv'}")
    raise typer.Exit(PARTLY_DONE if classified.failed else 0)
