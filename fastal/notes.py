"""What a step has to say along the way, which goes to the logger "fastal"."""

import logging

from .errors import FastalError

LOGGER = logging.getLogger("fastal")


def note(text: str, level: int = logging.INFO, /, **remedies: str) -> None:
    """Log a note. It has an error's form, so that a front end can word its remedies."""
    LOGGER.log(level, FastalError(text, **remedies))
