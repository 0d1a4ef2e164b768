"""Writing through to the disk."""

import errno
import fcntl
import os
import sys


def sync(descriptor: int) -> None:
    """Return once the file or folder would survive a loss of power."""
    os.fsync(descriptor)
    if sys.platform == "darwin":  # where fsync leaves the data in the drive's own cache
        try:
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
        except OSError as error:
            if error.errno not in (errno.ENOTSUP, errno.EINVAL, errno.ENOTTY):  # a network drive
                raise
