"""The `roughclust` command. docs/command-line.md is its manual."""

import re
import signal
import sys
import warnings
from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

from roughclust._cli.arguments import make_parser

_PARAMETERS = {"n_clusters": "-k", "categorical": "--categorical", "numeric": "--numeric"}
_PARAMETERS |= {"ignore": "--ignore", "group": "--group", "sample_weight": "--weight"}
_PARAMETERS |= {"gaps": "--gap", "decimal": "--decimal", "dates": "--dates", "skip": "--skip"}
_PARAMETERS |= {"encoding": "--encoding"}


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command. The status is 0 on success, 1 on an error and 2 on wrong usage."""
    options = make_parser().parse_args(arguments)
    if not find_spec("pyarrow"):
        _say("error", "This needs pyarrow. Run: pip install 'roughclust[cli]'")
        return 1
    from roughclust._cli.commands import COMMANDS

    # As an exception, a scheduler's request to stop still removes the unfinished files.
    on_terminate = signal.signal(signal.SIGTERM, signal.default_int_handler)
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
            COMMANDS[options.command](options)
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
        signal.signal(signal.SIGTERM, on_terminate)
    return 0


def _say(kind: str, message: str) -> None:
    """One printable line, in which the library's parameters are the command's options."""
    message = re.sub(r"rc\.read\(\.\.\., (\w+=(?:'.*?'|\[.*?\]))\)", r"\1", message)
    message = message.replace("header=False", "--no-header")
    message = message.replace(" To keep them, pass gaps=[].", "")
    for parameter, option in _PARAMETERS.items():
        message = re.sub(rf"(?<!\S){parameter}=\[(.*?)\](?=[., ]|$)", rf"{option} \1", message)
        message = re.sub(rf"(?<!\S){parameter}=(?=[\d'])", f"{option} ", message)
        message = re.sub(rf"(?<!\S){parameter}=|\bn_{parameter[2:]}\b", option, message)
    line = "".join(c if c.isprintable() else " " for c in message)
    print(f"roughclust: {kind}: {line}", file=sys.stderr)
