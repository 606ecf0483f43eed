"""Notes and progress bars, on stderr. They follow the level of the `keras_craug` logger."""

import logging

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

log = logging.getLogger("keras_craug")
console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)


def bar() -> Progress:
    """Returns a progress display that shows only in a terminal, and only with notes turned on."""
    shown = console.is_terminal and log.isEnabledFor(logging.INFO)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    return Progress(*columns, console=console, transient=True, disable=not shown)
