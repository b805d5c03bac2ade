"""Shows the outcome of a command whose folder may be a dive's, with several transects in it."""

from typing import TYPE_CHECKING

from streamvos.cli.commands.batch import show_expedition
from streamvos.cli.terminal import show_outcome

if TYPE_CHECKING:
    from streamvos.live.finish import DiveResults


def show_results(results: DiveResults, wanted_model: bool) -> None:
    """Prints one survey's outcome, or that of a dive's transects, and exits as partly done if any is lacking."""
    from streamvos.store.results import Results

    if isinstance(results, Results):
        show_outcome(results, wanted_model)
    else:
        show_expedition(results)
