"""The server's options, each of which is a flag and an AGGLO_* environment variable."""

# ruff: noqa: RUF009 (`_option` makes a field, not a default)

import argparse
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from platformdirs import user_state_path

from agglo_proto.network import DEFAULT_ADDRESS, split_address

GIB = 1 << 30


def address(text: str) -> str:
    split_address(text)
    return text


def count(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def size(text: str) -> int:
    found = re.fullmatch(r"([0-9]+)(?:([KMGT])i?B?)?", text)
    if not found:
        raise ValueError(text)
    return count(found[1]) << 10 * " KMGT".index(found[2] or " ")


def duration(text: str) -> float:
    if not float(text) > 0:
        raise ValueError(text)
    return float(text)


def switch(text: str) -> bool:
    return ("0", "false", "1", "true").index(text.lower()) >= 2


def _matching(pattern: str) -> Callable[[str], str]:
    def choice(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(text)
        return text

    return choice


def _option(default: Any, parse: Callable[[str], Any], metavar: str, meaning: str) -> Any:
    return field(default=default, metadata={"type": parse, "metavar": metavar, "help": meaning})


@dataclass(frozen=True)
class Settings:
    listen: str = _option(DEFAULT_ADDRESS, address, "HOST:PORT", "port 0 picks a free one")
    device: str = _option(
        "auto",
        _matching(r"auto|cpu|cuda(:[0-9]{1,3})?"),
        "DEVICE",
        "auto: any working GPUs; cuda or cuda:N: no start without them; cpu: no GPU",
    )
    state_dir: Path = _option(user_state_path("agglo"), Path, "DIR", "where submitted jobs live")
    keep_hours: float = _option(168.0, duration, "HOURS", "how long a job is kept after it ends")
    workers: int = _option(1, count, "N", "for each device, beside the one for small jobs")
    scheduler: str | None = _option(None, str, "ADDRESS", "a Dask scheduler to share the work")
    drain_seconds: float = _option(25.0, duration, "SECONDS", "how long SIGTERM waits for work")

    memory: int | None = _option(None, size, "BYTES", "for all jobs (default: 90%% of the free)")
    max_rows: int = _option(100_000_000, count, "N", "in one upload")
    max_columns: int = _option(1_000_000, count, "N", "in one upload")
    max_upload_bytes: int = _option(64 * GIB, size, "BYTES", "of one upload, such as 64GiB")
    max_distance_bytes: int = _option(4 * GIB, size, "BYTES", "of a matrix of distances")
    max_uploads: int = _option(128, count, "N", "uploads of several messages in flight")
    max_queue: int = _option(1000, count, "N", "a caller's waiting large jobs, and as many small")
    max_total_queue: int = _option(10_000, count, "N", "the same for all callers together")
    max_stored_bytes: int = _option(256 * GIB, size, "BYTES", "of one caller's submitted jobs")
    stall_seconds: float = _option(
        10.0, duration, "SECONDS", "how far a caller may lag before it is dropped to make room"
    )

    tls_cert: Path | None = _option(None, Path, "FILE", "the server's certificate chain (PEM)")
    tls_key: Path | None = _option(None, Path, "FILE", "the server's private key (PEM)")
    tls_client_ca: Path | None = _option(None, Path, "FILE", "require clients signed by this CA")
    tokens_file: Path | None = _option(None, Path, "FILE", "bearer tokens, one on each line")
    behind_proxy: bool = _option(
        False, switch, "true|false", "something in front provides TLS and authentication"
    )

    health_listen: str | None = _option(None, address, "HOST:PORT", "serve health alone here")
    metrics_listen: str | None = _option(None, address, "HOST:PORT", "serve Prometheus metrics")
    log_format: str = _option("text", _matching("text|json"), "text|json", "of standard error")


def parse_settings(arguments: Sequence[str] | None = None) -> Settings:
    parser = argparse.ArgumentParser(
        prog="agglo-server",
        description="Serve exact hierarchical clustering over gRPC.",
        epilog="Each option is also an environment variable: --state-dir is AGGLO_STATE_DIR.",
    )
    for option in fields(Settings):
        details = dict(option.metadata)
        if option.default:
            details["help"] += " (default: %(default)s)"
        if details["type"] is switch:
            details.update(nargs="?", const=True)
        default = os.environ.get(f"AGGLO_{option.name.upper()}") or option.default
        parser.add_argument(f"--{option.name.replace('_', '-')}", default=default, **details)
    return Settings(**vars(parser.parse_args(arguments)))
