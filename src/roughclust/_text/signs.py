"""Checks that scored numbers have the fit's sign, which here means a currency or a percent sign."""

from roughclust._sources.notation import Notation
from roughclust._sources.values import Numbers, Values

_SYMBOLS = {"USD": "$", "CAD": "$", "AUD": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "CNY": "¥"}
_SYMBOLS |= {"INR": "₹"}


def check_sign(
    values: Values, sign: str | None, notation: Notation, magnitude: float | None
) -> None:
    """Raise if new cells, which have this `sign`, are not in the fit's currency or percentages.

    Bare numbers are taken to be in the fit's currency. Since 12% is read as 0.12, percentages and
    bare numbers clash if the bare ones are too large to be fractions. `magnitude` is how large the
    fit's numbers usually were, and without it that is not checked.
    """
    fitted = notation.sign
    if not notation.grammar.checks_signs or sign == fitted:
        return
    if sign and fitted:
        is_wrong = not _is_same_sign(sign, fitted)
    elif magnitude is None or not isinstance(values, Numbers):
        is_wrong = False
    elif fitted == "%":
        is_wrong = values.range()[1] > max(10 * magnitude, 1)
    else:
        is_wrong = sign == "%" and magnitude > 2
    if is_wrong:
        before, now = (f"numbers in {x}" if x else "bare numbers" for x in (fitted, sign))
        hint = " 12% is read as 0.12." if "%" in (fitted, sign) else ""
        raise ValueError(
            f"Column {values.name!r} held {before} at fit, but now holds {now}.{hint} Convert them."
        )


def _is_same_sign(first: str, second: str) -> bool:
    """Say whether two signs may mean the same, as $ and USD do, but USD and CAD do not."""
    symbols = {_SYMBOLS.get(sign, sign) for sign in (first, second)}
    is_bare = first in _SYMBOLS.values() or second in _SYMBOLS.values()
    return first == second or (is_bare and len({symbol[-1] for symbol in symbols}) == 1)
