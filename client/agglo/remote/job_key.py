"""The secret that makes submitted jobs this user's own, with nothing to set up."""

import hmac
import os
import secrets
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

from platformdirs import user_data_path

from agglo_kernels.errors import InputError
from agglo_proto.network import is_loopback, split_address

_VARIABLE = "AGGLO_JOB_KEY"


def job_key(address: str) -> str | None:
    """Each host gets a different key, so that its operator cannot use it at another.

    None if the user has no secret, and no folder in which to keep one.
    """
    place: str | Path = _VARIABLE
    secret = os.environ.get(_VARIABLE, "").encode()
    if not secret:
        place = user_data_path("agglo") / "job-key"
        if not os.access(place, os.F_OK):
            with suppress(OSError):  # another process was first, or the folder is read-only
                _create(place)
        try:
            secret = place.read_bytes()
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            return None
    if len(secret := secret.strip()) < 16:
        raise InputError(f"{place} must hold a secret of 16 or more characters")
    host = "localhost" if is_loopback(address) else split_address(address)[0].lower()
    return hmac.new(secret, host.encode(), "sha256").hexdigest()


def _create(path: Path) -> None:
    """The file appears whole, readable by this user only, and never replaces another."""
    if not path.is_absolute():  # there is no home folder, and "~" was not expanded
        return
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with NamedTemporaryFile("w", dir=path.parent) as draft:
        print(secrets.token_hex(32), file=draft, flush=True)
        os.fsync(draft.fileno())
        os.link(draft.name, path)
