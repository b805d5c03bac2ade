"""`streamvos audit`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from streamvos.cli.options import Device, Host, MovedVideo, Port, Token
from streamvos.cli.terminal import PARTLY_DONE, notes, plain_errors, serve_until_interrupted, show_outcome
from streamvos.core.errors import InputError
from streamvos.core.limits import MAX_AUDIT_POINTS

if TYPE_CHECKING:
    from streamvos.labelling.audit_session import AuditedCampaign


def _campaign(folder: Path, refused: dict[str, object]) -> AuditedCampaign | None:
    """Describes a batch's transects, if the folder is a batch's. `refused` are the options that are for one survey."""
    from streamvos.labelling.audit_session import AuditedCampaign
    from streamvos.workflows.batch.campaign import campaign_lines, is_batch_folder, refresh_campaign, transect_groups

    if not is_batch_folder(folder):
        return None
    for option, value in refused.items():
        if value:
            raise InputError(f"{folder}: is a batch, and {option} is for one survey. Give it that transect's folder.")
    groups, basis = transect_groups(folder)
    if not groups:
        raise InputError(f"{folder}: has no transect with a cover, so there is nothing to audit.")
    return AuditedCampaign(groups, basis, refresh=lambda: list(campaign_lines(refresh_campaign(folder))))


def _audit_from_count(folder: Path, counted: Path, same_coral: bool) -> None:
    from streamvos.labelling.audit_survey import open_survey
    from streamvos.store.results import open as open_results

    with open_survey(folder, same_coral=same_coral) as survey:
        survey.import_points(counted)
        survey.report()
    results = open_results(folder)
    show_outcome(results, wanted_model=False)
    if not results.summary["audit"]:
        raise typer.Exit(PARTLY_DONE)


def audit(
    folder: Annotated[Path, Argument(metavar="DIR", help="A results folder, or a batch's.")],
    points: Annotated[
        int | None, Option(min=30, max=MAX_AUDIT_POINTS, help="Random points in all. Default: 300 for a new audit.")
    ] = None,
    teach: Annotated[
        int | None, Option(min=0, max=MAX_AUDIT_POINTS, help="Teaching points in all. Default: 40 for a new audit.")
    ] = None,
    counted: Annotated[
        Path | None,
        Option("--from", metavar="PATH", help="Take the answers from CoralNet or CPCe points, with no page."),
    ] = None,
    same_coral: Annotated[
        bool, Option("--same-coral", help="Use answers from a run that described coral in another way.")
    ] = False,
    video: MovedVideo = None,
    device: Device = "auto",
    host: Host = "127.0.0.1",
    port: Port = None,
    token: Token = None,
) -> None:
    """Say what is under some points, to teach the model, correct the cover and narrow its interval."""
    from streamvos.labelling.audit_routes import add_audit_page
    from streamvos.labelling.audit_session import AuditPlan, open_audit
    from streamvos.pipeline import survey_run
    from streamvos.store.results import open as open_results
    from streamvos.web.server import PageServer

    with plain_errors(), notes():
        campaign = _campaign(folder, {"--from": counted, "--teach": teach, "--video": video})
        if not campaign:
            survey_run.point_to_video(folder, video)
        if counted and (points or teach):
            raise InputError("--from opens no page, so leave out --points and --teach. To teach, use `run --points`.")
        if counted:
            _audit_from_count(folder, counted, same_coral)
            return
        with open_audit(folder, AuditPlan(points, teach, same_coral, device), campaign) as session:
            server = PageServer(host, port, token)
            add_audit_page(server.app, session)
            serve_until_interrupted(server)
            session.close()
            result = session.conclude()
        if campaign:
            typer.echo("\n".join(result["lines"]))
        else:
            show_outcome(open_results(folder), wanted_model=False)
