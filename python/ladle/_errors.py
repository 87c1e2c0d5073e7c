from typing import Any


class Error(Exception):
    """A job failed, or cannot be done as it was given.

    `report` is the report of the batch, if it came as far as planning, and otherwise None.
    """

    __module__ = "ladle"

    def __init__(self, message: str, report: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.report = report


class LadleWarning(UserWarning):
    """A job finished, but there is something to know, such as that a matrix is ill-conditioned."""

    __module__ = "ladle"
