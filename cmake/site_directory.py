"""Print the folder, relative to an install prefix, in which this Python looks for packages."""

import site
import sys
import sysconfig
from pathlib import Path

prefix = Path(sys.argv[1])
searched = [Path(path) for path in site.getsitepackages()]
standard = Path(sysconfig.get_path("platlib", "posix_prefix", {"platbase": str(prefix)}))
chosen = next((path for path in searched if path.is_relative_to(prefix / "lib")), standard)
print(chosen.relative_to(prefix))
