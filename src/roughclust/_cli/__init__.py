"""The `roughclust` command. docs/command-line.md is its manual."""

import signal
import sys
import warnings
from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

from roughclust._cli.arguments import make_parser
from roughclust._cli.messages import as_options


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command. The status is 1 on an error, 2 on wrong usage and 3 if a check fails."""
    options = make_parser().parse_args(arguments)
    if not find_spec("pyarrow"):
        _say("error", "This needs pyarrow. Run: pip install 'roughclust[cli]'")
        return 1
    from roughclust._cli.commands import COMMANDS

    # As an exception, a request to stop still removes the unfinished files. nohup ignores one.
    stops = [
        getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGQUIT") if hasattr(signal, name)
    ]
    handlers = {
        stop: signal.signal(stop, signal.default_int_handler)
        for stop in stops
        if signal.getsignal(stop) != signal.SIG_IGN
    }
    said: set[str] = set()

    def show_warning(message: Any, *_: Any, **__: Any) -> None:
        # Scoring warns once for each batch, with that batch's counts.
        if (subject := str(message).partition(": ")[0]) not in said:
            said.add(subject)
            _say("warning", str(message))

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", UserWarning)
            warnings.showwarning = show_warning
            return COMMANDS[options.command](options) or 0
    except KeyboardInterrupt:
        _say("error", "Interrupted.")
        return 130
    except OSError as error:
        _say("error", f"{error.filename!r}: {error.strerror}." if error.filename else str(error))
        return 1
    except (ValueError, TypeError, MemoryError, ModuleNotFoundError) as error:
        _say("error", str(error) or type(error).__name__)
        return 1
    finally:
        for stop, handler in handlers.items():
            signal.signal(stop, handler)


def _say(kind: str, message: str) -> None:
    line = "".join(c if c.isprintable() else " " for c in as_options(message))
    print(f"roughclust: {kind}: {line}", file=sys.stderr)
