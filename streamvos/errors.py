"""Errors that are the user's to fix. Their messages are one line: the file, the cause and the remedy."""


class InputError(Exception):
    """A file, an option or a setting cannot be used as given."""
