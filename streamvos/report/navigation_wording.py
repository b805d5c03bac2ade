"""Says in the terminal what was read from the navigation logs. navigation.html says the same in the report."""

from collections.abc import Iterator

from streamvos.core.navigation_record import LogRecord, NavigationRecord


def _log_lines(log: LogRecord) -> Iterator[str]:
    vehicle = f", {log.vehicle}" if log.vehicle else ""
    quantities = "; ".join(f"{quantity} from {origin}" for quantity, origin in log.read.items())
    yield f"Read {log.file}{vehicle}: {quantities}."
    if log.not_read:
        yield f"  Not read: {', '.join(log.not_read)}."
    matched = "The video is matched to {} to {}.".format(*log.matched) if log.matched else "None of it is used."
    yield "  It runs from {} to {}. {}".format(*log.runs, matched)
    for note in log.notes:
        yield f"  {note}"


def navigation_lines(record: NavigationRecord | None) -> Iterator[str]:
    """Words what was read, as lines for the terminal."""
    if record is None:
        return
    for log in record.logs:
        yield from _log_lines(log)
    yield record.clock_text + (f" The track is {record.track}." if record.track else "")
