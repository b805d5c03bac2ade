"""Why footage can give no 3D model."""


class NoModelError(Exception):
    """The footage gives no 3D model. The message says why."""
