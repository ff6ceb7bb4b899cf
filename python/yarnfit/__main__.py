"""The `yarnfit` command."""

import signal
import sys

from . import _native


def main() -> int:
    """Runs the command with this process's arguments, and returns its exit status."""
    # The command watches for Ctrl-C itself.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.command(["yarnfit", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
