"""The `--tolerance` options of `check`."""

import argparse
from collections.abc import Collection, Hashable

from roughclust._sources.selectors import suggest


def parse_tolerance(text: str) -> tuple[str | None, float]:
    """Parse SHARE or COLUMNS=SHARE. A column's name may itself hold an equals sign."""
    columns, equals, share = text.rpartition("=")
    try:
        return columns if equals else None, float(share)
    except ValueError:
        message = f"{text!r} is not a share such as 0.2, or COLUMN=SHARE"
        raise argparse.ArgumentTypeError(message) from None


def find_tolerances(
    settings: list[tuple[str | None, float]], names: Collection[Hashable]
) -> dict[Hashable, float]:
    """Return the `tolerance` argument of `check`, for a model with columns of these names.

    The key None holds the share for all other columns, and the last setting for a column wins. A
    setting's text is split at its commas, unless it is a column's name as it stands.
    """
    by_text: dict[str | None, Hashable] = {None: None} | {str(name): name for name in names}
    tolerances = {}
    for columns, share in settings:
        for wanted in [columns] if columns in by_text else str(columns).split(","):
            if wanted not in by_text:
                hint = suggest(wanted, list(names))
                raise ValueError(f"--tolerance names {wanted!r}, which is not a column.{hint}")
            tolerances[by_text[wanted]] = share
    return tolerances
