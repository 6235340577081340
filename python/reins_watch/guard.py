"""Keeps errors in this package from interrupting the training."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

_warned: set[str] = set()


def warn_once(text: str) -> None:
    if text not in _warned:
        _warned.add(text)
        logging.getLogger("reins_watch").warning("reins-watch: %s", text)


@contextmanager
def guarded(consequence: str) -> Iterator[None]:
    """Turns an exception into a warning that starts with `consequence`."""
    try:
        yield
    except Exception as error:
        warn_once(f"{consequence} ({type(error).__name__}: {error}). Training continues.")
