"""Prefect stores the text of every exception, and ours may name a file or a patient."""

import os
from collections.abc import Iterator
from contextlib import contextmanager


class Withheld(Exception):
    """Stands in for `error` while it passes through Prefect."""

    error: Exception


@contextmanager
def withholding_errors() -> Iterator[None]:
    try:
        yield
    except Withheld:
        raise
    except Exception as error:
        kind = type(error).__name__
        if isinstance(error, OSError) and error.errno:
            kind += f" ({os.strerror(error.errno)})"
        withheld = Withheld(f"{kind}; the message is on the terminal of the command or worker")
        withheld.error = error
        raise withheld from None


@contextmanager
def revealing_errors() -> Iterator[None]:
    try:
        yield
    except Withheld as withheld:
        raise withheld.error from None
