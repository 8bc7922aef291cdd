"""Runs the `lanewise` command that the package holds."""

import os
import signal
import sys
from typing import NoReturn

from .paths import COMMAND


def main() -> NoReturn:
    # Python ignores these, and the command and its children would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(COMMAND, [str(COMMAND), *sys.argv[1:]])


if __name__ == "__main__":
    main()
