"""Lets Reins watch a TRL job: add `callbacks=[ReinsCallback()]` to the trainer."""

from .callback import ReinsCallback
from .version import VERSION

__all__ = ["ReinsCallback"]
__version__ = VERSION
