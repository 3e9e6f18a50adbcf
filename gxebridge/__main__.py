"""The program `gxebridge`."""

import gc
import sys

from gxebridge.cli.main import main
from gxebridge.support.memory import collect_rarely


def run() -> None:
    collect_rarely()
    status = main()
    gc.freeze()  # or Python searches everything for garbage once more as it ends
    sys.exit(status)


if __name__ == "__main__":
    run()
