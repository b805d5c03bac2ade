"""`streamvos classify`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument

from streamvos.cli.options import Out, Overwrite, Recogniser, taking
from streamvos.cli.terminal import PARTLY_DONE, plain_errors, progress_bar

if TYPE_CHECKING:
    from streamvos.workflows.classify import Classification


def _remedy_lines(images: list[Path], out: Path, model: str) -> Iterator[str]:
    """Words how to audit photos: as a survey, which takes them in one folder."""
    from streamvos.report.wording import command_line

    in_one_folder = len(images) == 1 and images[0].is_dir()
    folder = images[0] if in_one_folder else Path("FOLDER")
    survey = Path(f"{out}.streamvos")
    own_model = [] if model == Recogniser.model else ["--model", model]
    first_step = "" if in_one_folder else "put them in one FOLDER and "
    yield f"To narrow it, {first_step}audit the photos as a survey:"
    yield "  " + command_line("run", folder, *own_model, "--no-3d", "--out", survey)
    yield "  " + command_line("audit", survey)


def _cover_lines(classified: Classification, remedy: Iterator[str]) -> Iterator[str]:
    from streamvos.report.wording import figure_text, withheld_text

    cover = classified.cover
    if cover is None:
        return
    if cover.cover_pct is None:
        yield f"Coral cover of the photos: {withheld_text(cover.ci95_pct, cover.evidence)}"
        yield from remedy
    else:
        yield f"Coral cover of the photos: {figure_text(cover.cover_pct, cover.ci95_pct, cover.evidence)}"
        if classified.sampling_pct:
            yield "Sampling interval, without model error: {:.1f} to {:.1f}%".format(*classified.sampling_pct)
    table = classified.table
    withheld = (table["cover_pct"].isna() & table["reading_pct"].notna()).sum()
    if withheld:
        yield f"Photos with only a range, and no cover_pct: {withheld}"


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
    for warning in classified.warnings:
        typer.echo(f"Warning: {warning}", err=True)
    for line in _cover_lines(classified, _remedy_lines(images, out, options["model"])):
        typer.echo(line)
    total = len(classified.table)
    typer.echo(f"Classified {total - classified.failed} of {total} photos. Table: {out / 'cover.csv'}")
    raise typer.Exit(PARTLY_DONE if classified.failed else 0)
