"""Tell a person why a first call is slow."""

import logging
from functools import cache


@cache
def say_compiling() -> None:
    """Once in a process. Unless logging is set up, it goes to standard error."""
    logging.getLogger("agglo").warning(
        "Compiling for this machine, which takes some seconds; later runs skip this."
    )
