"""The `fmsim` that pip installs, and `python -m fmsim`: this process becomes the package's command."""

import os
import signal
import sys

from ._command import COMMAND


def main() -> None:
    # Python ignores these from its start, and the programs of `fmsim launch` would inherit that.
    for number in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    os.execv(COMMAND, ["fmsim", *sys.argv[1:]])


if __name__ == "__main__":
    main()
