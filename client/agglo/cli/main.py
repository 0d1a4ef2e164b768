"""The entry point: choose a subcommand, and end every failure with one line and a status."""

import argparse
import gc
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Sequence
from typing import Any, NoReturn

import agglo
from agglo.cli import cluster, compiling, jobs, saved
from agglo.cli.checks import check_options
from agglo.cli.output import say

FAILED, MISUSED, INTERRUPTED, PIPE_CLOSED = 1, 2, 130, 141
_SECONDS_TO_CLEAN_UP = 0.6


class _StoreOnce(argparse.Action):
    """argparse's own action would let an empty or repeated option pass without effect."""

    def __call__(self, _: Any, args: argparse.Namespace, value: Any, flag: Any = None) -> None:
        if value == "" and self.dest != "title":
            raise argparse.ArgumentError(self, "cannot be empty")
        if getattr(args, self.dest) not in (self.default, value):
            raise argparse.ArgumentError(self, "is given twice, with different values")
        setattr(args, self.dest, value)


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.register("action", None, _StoreOnce)

    def error(self, message: str) -> NoReturn:
        say(f"agglo: error: {message} (see {self.prog} --help)")
        sys.exit(MISUSED)


class _Version(argparse.Action):
    def __call__(self, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print("agglo", version("agglo"))
        sys.exit()


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status. Without `argv` it owns the process."""
    parser = _Parser(prog="agglo", description="Exact agglomerative hierarchical clustering.")
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in (cluster, saved, jobs, compiling):
        module.add_parser(subparsers)
    args = parser.parse_args(argv)
    if argv is not None:
        return _run(args)
    _exit_soon_after_interrupt()
    gc.set_threshold(100_000)  # imports make many objects and no garbage
    status = _run(args)
    gc.freeze()  # nor is there any point in collecting at exit
    if status:  # Python would flush again at exit, and report a closed pipe or full disk twice
        for stream in (sys.stdout, sys.stderr):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    return status


def _run(args: argparse.Namespace) -> int:
    try:
        check_options(args)
        status = args.run(args)
        sys.stdout.flush()
        return int(status or 0)
    except KeyboardInterrupt:
        say("agglo: interrupted")
        return INTERRUPTED
    except BrokenPipeError:
        return PIPE_CLOSED
    except OSError as error:
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except (agglo.InputError, agglo.DeviceError, MemoryError, ImportError) as error:
        message = str(error) or "out of memory"
    say("agglo: error: " + " ".join(message.split("\n")))
    return FAILED


def _exit_soon_after_interrupt() -> None:
    """Python raises KeyboardInterrupt only between native calls, and a compiler's can be long."""
    receiver, sender = socket.socketpair()
    sender.setblocking(False)
    signal.set_wakeup_fd(sender.detach())

    def watch() -> None:
        while receiver.recv(1)[0] != signal.SIGINT:
            pass
        time.sleep(_SECONDS_TO_CLEAN_UP)
        os._exit(INTERRUPTED)

    threading.Thread(target=watch, daemon=True).start()
