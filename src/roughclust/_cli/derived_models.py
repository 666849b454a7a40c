"""The commands that derive models from a saved one: `short-form` and `alternatives`.

Each returns what is to be printed.
"""

import json
import os
from argparse import Namespace
from contextlib import ExitStack
from typing import Any

from roughclust._cli.input_file import find_weight, open_file
from roughclust._cli.outputs import check_paths, open_outputs, write_outputs
from roughclust._files import replacing
from roughclust._reports.alternatives import METADATA_KEY


def find_short_form(model: Any, options: Namespace) -> list[object]:
    """Find the short form of a model, and save the form's own model if --model asks for it."""
    from roughclust._models.short_form import short_form

    with open_outputs(options) as outputs, open_file(options) as file:
        short = short_form(model, file, options.columns, sample_weight=find_weight(options, file))
        write_outputs(outputs, short.model, file, options)
    return [json.dumps(short.to_dict()) if options.json else short]


def find_alternatives(model: Any, options: Namespace) -> list[object]:
    """Find a model's alternatives, and save each under its number if that is asked for."""
    from roughclust._models.alternatives import alternatives, check_n

    check_n(options.n)
    stem, suffix = os.path.splitext(options.models or "")
    paths = [f"{stem}-{i + 1}{suffix}" for i in range(options.n) if options.models is not None]
    for path in paths:  # so that a bad path fails before the work starts
        check_paths(Namespace(**vars(options) | {"out": path}))
        if not os.path.isdir(os.path.dirname(path) or "."):
            raise ValueError(f"The folder of --models {options.models!r} does not exist.")
    with open_file(options) as file:
        offered = alternatives(model, file, options.n, sample_weight=find_weight(options, file))
    paths = paths[: len(offered)]
    with ExitStack() as stack:  # no file takes its place unless all are written
        for path, other in zip(paths, offered, strict=False):
            other.save(stack.enter_context(replacing(path)))
    if options.json:
        facts = [other.metadata_[METADATA_KEY] for other in offered]
        return [json.dumps({"alternatives": facts, "models": paths})]
    return [offered, *([f"Saved as {', '.join(paths)}."] if paths else [])]
