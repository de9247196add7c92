"""The `gr_jed` command. Each subcommand imports what it needs only when it runs."""

from __future__ import annotations

import argparse
import atexit
import gc
import os
import re
import signal
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from .. import __version__
from ..errors import JedError, describe, naming, show_warnings_plainly
from . import (
    classify,
    companion,
    demo,
    doctor,
    emitters,
    evaluate,
    generate,
    inspect,
    live,
    relays,
    scan,
    study,
    track,
    train,
)

COMMANDS = (
    demo,
    classify,
    scan,
    inspect,
    live,
    emitters,
    generate,
    train,
    evaluate,
    study,
    track,
    relays,
    companion,
    doctor,
)
EXTRAS = dict.fromkeys(["torch", "onnx", "tomli", "h5py"], "train") | {"distributed": "cluster"}
SWEEP_OBJECTS = 200_000


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        # Otherwise -1.2e3 and -5:5 are taken for options.
        self._negative_number_matcher = re.compile(r"-\.?\d")

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see --help)\n")


def main(arguments: Sequence[str] | None = None) -> int:
    parser = _Parser(
        prog="gr_jed", description="Find signals, and name each from just enough of it."
    )
    parser.add_argument("--version", action="version", version=f"gr_jed {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in COMMANDS:
        name = module.__name__.rpartition(".")[2]
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        command.set_defaults(run=module.run)
        module.add_arguments(command)
    options = parser.parse_args(arguments)

    # Loading Numba makes many objects that last, and sweeping them takes a fifth of a short run.
    gc.set_threshold(SWEEP_OBJECTS)
    atexit.register(gc.freeze)
    show_warnings_plainly()
    # Being told to end tidies up as Ctrl-C does: no partial files, and no workers left behind.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        options.run(options)
        with naming("standard output"):
            sys.stdout.flush()
    except BrokenPipeError:
        # The reader has gone, as `head` does; keep the exit from flushing into it again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    except (JedError, MemoryError, OSError) as error:
        return _fail(describe(error))
    except ImportError as error:
        if error.name not in EXTRAS:
            return _fail(f"{error}; gr_jed doctor may say why")
        extra = EXTRAS[error.name]
        return _fail(f"this needs {error.name}; in the checkout, run pip install '.[{extra}]'")
    return 0


def _fail(message: str) -> int:
    print(f"gr_jed: {message}", file=sys.stderr)
    return 1
