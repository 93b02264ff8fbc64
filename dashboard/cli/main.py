"""The command line's entry point and exit codes. `parser` has the options, and `commands` does the work."""

import atexit
import gc
import io
import signal
import sys
import traceback

from regionlens.core.base.errors import InputError, RegionlensError, explain
from regionlens.core.base.messages import as_flag, phrase

from .parser import build_parser

BAD_INPUT, FAILED, INTERRUPTED = 2, 1, 130


def main(argv: list[str] | None = None) -> int:
    """Run one command, and return its exit code."""
    gc.set_threshold(50_000)  # the default spends a tenth of a short run collecting during imports
    atexit.register(gc.freeze)  # and as much on the way out
    _write_any_character()
    arguments = build_parser().parse_args(argv)
    # SIGTERM is treated as Ctrl+C, so that `scancel` leaves no partial folder.
    previous_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        from . import commands

        getattr(commands, arguments.command)(arguments)
    except KeyboardInterrupt:
        print("regionlens: interrupted.", file=sys.stderr)
        return INTERRUPTED
    except Exception as error:
        if not isinstance(error, RegionlensError | OSError | MemoryError):
            traceback.print_exc()
        print(f"regionlens: {phrase(explain(error), as_flag)}", file=sys.stderr)
        return BAD_INPUT if isinstance(error, InputError | FileNotFoundError | PermissionError) else FAILED
    finally:
        signal.signal(signal.SIGTERM, previous_handler)
    return 0


def _write_any_character() -> None:
    """Write output in UTF-8. Redirected on Windows it would be in cp1252, which has no ≤."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
