"""The log: one record for each stage of a call, with its decisions and its time."""

import sys
import time
from collections.abc import Callable
from typing import Self

DEBUG, INFO = 10, 20  # as in `logging`


class Stage:
    """A context manager that logs to "roughclust" once its block has ended without an error.

    The block may set `decisions` to a function that returns the message. A log record has the
    further attributes `stage` and `seconds`, and never holds a cell of the table.
    """

    def __init__(self, name: str, level: int = INFO) -> None:
        self.name, self.level = name, level
        self.decisions: Callable[[], str] = lambda: "done"  # called only if the log is read

    def __enter__(self) -> Self:
        self._start = time.perf_counter()
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        if error_type is None:
            self.log(self.decisions, self.level)

    def log(self, message: Callable[[], str], level: int = DEBUG) -> None:
        """Log a message with the stage's time so far. `message` is called only if it is read."""
        # Nobody can be listening before `logging` is imported, and scoring should not wait for it.
        logging = sys.modules.get("logging")
        if logging and (logger := logging.getLogger("roughclust")).isEnabledFor(level):
            seconds = time.perf_counter() - self._start
            extra = {"stage": self.name, "seconds": seconds}
            logger.log(level, "%s: %s (%.3f s)", self.name, message(), seconds, extra=extra)
