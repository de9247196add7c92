"""`python -m gnuradio.jed` is `gr_jed`, for launchers such as torchrun."""

import sys

from .cli import main

if __name__ == "__main__":
    sys.exit(main())
