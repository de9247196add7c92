"""gr-jed's dependencies, for scikit-build-core.

They are worked out at build time because GNU Radio is compiled against one NumPy, and pip would
otherwise replace it to suit the newest SciPy.
"""

from __future__ import annotations

import struct
import subprocess
import sys
from collections.abc import Mapping
from typing import Any

# -I, because pip's isolated build would hide the environment that is being installed into.
PROBE = [sys.executable, "-I", "-c", "import gnuradio.gr, numpy; print(numpy.__version__)"]
OLDEST_NUMPY = [1, 24]


def dynamic_metadata(field: str, settings: Mapping[str, Any], *_: object) -> list[str]:
    if struct.calcsize("P") < 8:
        sys.exit("gr-jed needs a 64-bit system: ONNX Runtime and Numba have no 32-bit builds")
    version = subprocess.run(PROBE, capture_output=True, text=True).stdout.strip().split(".")
    if version[0] and [int(part) for part in version[:2]] < OLDEST_NUMPY:
        sys.exit(
            "gr-jed needs NumPy 1.24 or later, and this GNU Radio is built for "
            f"{'.'.join(version)}, so install with conda instead "
            "(conda env create -f environment.yml)"
        )
    return [*settings["always"], *([f"numpy=={version[0]}.{version[1]}.*"] if version[0] else [])]


def dynamic_wheel(field: str, settings: Mapping[str, Any]) -> bool:
    return True
