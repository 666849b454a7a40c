"""The `roughclust` command. docs/command-line.md is its manual."""

import signal
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

from roughclust._cli.arguments import make_parser
from roughclust._cli.messages import as_options
from roughclust.exceptions import UnseenLevelsWarning


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command. The status is 1 on an error, 2 on wrong usage and 3 if a check fails."""
    options = make_parser().parse_args(arguments)
    if not find_spec("pyarrow"):
        _print_message("error", "This needs pyarrow. Run: pip install 'roughclust[cli]'")
        return 1
    from roughclust._cli.commands import COMMANDS

    try:
        with _stops_as_interrupts(), _warnings_as_lines():
            return COMMANDS[options.command](options) or 0
    except KeyboardInterrupt:
        _print_message("error", "Interrupted.")
        return 130  # as shells report Ctrl-C
    except OSError as error:
        _print_message(
            "error", f"{error.filename!r}: {error.strerror}." if error.filename else str(error)
        )
        return 1
    except (ValueError, TypeError, MemoryError, ModuleNotFoundError) as error:
        _print_message("error", str(error) or type(error).__name__)
        return 1


@contextmanager
def _stops_as_interrupts() -> Iterator[None]:
    """Raise KeyboardInterrupt on a signal to stop, so that unfinished files are still removed.

    A signal that is being ignored, as SIGHUP is under nohup, stays ignored.
    """
    stops = [
        getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGQUIT") if hasattr(signal, name)
    ]
    old_handlers = {
        stop: signal.signal(stop, signal.default_int_handler)
        for stop in stops
        if signal.getsignal(stop) != signal.SIG_IGN
    }
    try:
        yield
    finally:
        for stop, handler in old_handlers.items():
            signal.signal(stop, handler)


@contextmanager
def _warnings_as_lines() -> Iterator[None]:
    """Print each warning as one line, and leave out its repeats."""
    subjects: set[object] = set()

    def show_warning(message: Any, *_: Any, **__: Any) -> None:
        # Scoring warns about a column once for each batch, with that batch's counts.
        is_unseen = isinstance(message, UnseenLevelsWarning)
        subject = (UnseenLevelsWarning, message.column) if is_unseen else str(message)
        if subject not in subjects:
            subjects.add(subject)
            _print_message("warning", str(message))

    with warnings.catch_warnings():
        warnings.simplefilter("always", UserWarning)
        warnings.showwarning = show_warning
        yield


def _print_message(kind: str, message: str) -> None:
    """Print an error or a warning to stderr, on one line and in terms of the command's options."""
    line = "".join(c if c.isprintable() else " " for c in as_options(message))
    print(f"roughclust: {kind}: {line}", file=sys.stderr)
