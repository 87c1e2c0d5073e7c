"""The `ladle` command that pip installs. It is no part of the package, so as to start at once."""

import os
import signal
import sys


def main() -> None:
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execv(os.path.join(os.path.dirname(__file__), "ladle", "bin", "ladle"), sys.argv)
