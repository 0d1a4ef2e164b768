"""The options that say which server to use, and how to be let in."""

import argparse
import os
from pathlib import Path
from typing import TYPE_CHECKING

import agglo
from agglo_proto.network import DEFAULT_ADDRESS

if TYPE_CHECKING:
    from agglo.remote.client import Client


def add_server_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("server").add_argument
    add("--server", metavar="HOST:PORT", help="the agglo-server that does the work")
    # A token on the command line would show in the list of processes.
    add("--token-file", metavar="FILE", help="holds your token (default: the variable AGGLO_TOKEN)")
    add("--tls", action="store_true", help="use TLS, trusting the usual authorities")
    add("--tls-ca", metavar="FILE", help="use TLS, trusting this authority")
    add("--tls-cert", metavar="FILE", help="your certificate, for mutual TLS")
    add("--tls-key", metavar="FILE", help="that certificate's key")


def connect(args: argparse.Namespace) -> "Client":
    token = os.environ.get("AGGLO_TOKEN") or None
    if args.token_file is not None:
        token = Path(args.token_file).read_text("utf-8-sig", "replace")
    return agglo.Client(
        DEFAULT_ADDRESS if args.server is None else args.server,
        token=token,
        tls=args.tls,
        tls_ca=args.tls_ca,
        tls_cert=args.tls_cert,
        tls_key=args.tls_key,
    )
