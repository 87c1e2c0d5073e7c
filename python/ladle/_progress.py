"""What a running job says: a line of progress, and warnings."""

import os
import sys

_STATUS, _WARNING = 0, 2  # of Console::Level


def _is_notebook() -> bool:
    return type(sys.stderr).__module__.startswith(("ipykernel", "google.colab", "marimo"))


def progress_columns() -> int:
    """The width of a line that can be redrawn, or 0 if the error stream has none."""
    if _is_notebook():
        return 100
    try:
        if os.environ.get("TERM") == "dumb" or not sys.stderr.isatty():
            return 0
        return os.get_terminal_size(sys.stderr.fileno()).columns or 80
    except (AttributeError, OSError, ValueError):
        return 0


class Listener:
    def __init__(self) -> None:
        self.warnings: list[str] = []
        self._shown = 0

    def hear(self, level: int, text: str) -> None:
        if level == _WARNING:
            self.warnings.append(text)
        line = text if level == _STATUS else ""
        if line or self._shown:
            # Notebooks know the carriage return, but not a terminal's codes.
            sys.stderr.write("\r" + line.ljust(self._shown) + ("" if line else "\r"))
            sys.stderr.flush()
        self._shown = len(line)
