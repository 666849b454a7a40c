"""Value labels: a column means the same whether its cells hold the codes or their labels.

A fit keeps the codes. New cells reach them by way of the labels, so another wave may have other
codes for the same answers.
"""

from collections.abc import Sequence
from typing import Any

from roughclust._sources.cells import Level
from roughclust._sources.declared import Labels
from roughclust._sources.values import Factor, Values, as_factor, numbers_if_possible
from roughclust._text import meaning
from roughclust._text.scales import is_non_answer

Recoding = tuple[tuple[Level, Level | None], ...]  # pairs of a value and its replacement


def find_recoding(
    source: Labels, gaps: Sequence[Level], fitted: Labels, as_words: bool
) -> Recoding:
    """Return the fit's value for each code of a source, or nothing if they agree already.

    `gaps` are the source's. `as_words` says that the fit read text that had no labels.
    """
    codes = {meaning(label): code for code, label in reversed(fitted)}
    known = {code: meaning(label) for code, label in fitted}
    in_source = {meaning(label) for _, label in source}

    def fitted_value(code: Level, label: str) -> Level | None:
        if known.get(code) == meaning(label):
            return code
        if meaning(label) in codes:
            return codes[meaning(label)]
        if known and is_non_answer(label):
            return None
        # A label may have been reworded, unless the code's old label has moved to another code.
        is_new = known.get(code) in in_source or (as_words and not isinstance(code, str))
        return label if is_new else code

    changes = [(code, new) for code, label in source if (new := fitted_value(code, label)) != code]
    return (*changes, *((gap, None) for gap in gaps)) if changes else ()


def recoded(values: Values, recoding: Recoding) -> Values:
    """Return the cells with each listed value replaced. None makes it a gap."""
    if not recoding:
        return values
    factor, replacements = as_factor(values), {meaning(old): new for old, new in recoding}
    levels = [replacements.get(meaning(level), level) for level in factor.levels]
    return numbers_if_possible(factor.relabelled(levels))


def as_codes(values: Values, labels: Labels) -> Values:
    """Return the cells with each label as its code.

    A label such as "2" may spell another code. It is a label only beside other labels.
    """
    if not (labels and isinstance(values, Factor)):
        return values
    codes = {meaning(code) for code, _ in labels}
    if not ({meaning(label) for _, label in labels} - codes) & set(map(meaning, values.levels)):
        return values
    return recoded(values, tuple((label, code) for code, label in reversed(labels)))


def with_their_codes(values: Sequence[Level], labels: Labels) -> list[Any]:
    """Return values that a user has listed, with each label as its code."""
    codes = {meaning(label): code for code, label in reversed(labels)}
    codes |= {meaning(code): code for code, _ in labels}
    return [codes.get(meaning(v), v) if isinstance(v, str) else v for v in values]
