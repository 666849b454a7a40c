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
    """Return the replacements that turn a new source's codes into those of the fit.

    The result is empty if the codes agree already. A replacement of None makes a gap.

    Args:
        source: The value labels of the new source.
        gaps: The codes that mean missing in the new source.
        fitted: The value labels that the fit had.
        as_words: Whether the fit read text that had no labels.
    """
    fitted_codes = {meaning(label): code for code, label in reversed(fitted)}
    fitted_labels = {code: meaning(label) for code, label in fitted}
    source_labels = {meaning(label) for _, label in source}

    def fitted_value(code: Level, label: str) -> Level | None:
        if fitted_labels.get(code) == meaning(label):
            return code
        if meaning(label) in fitted_codes:
            return fitted_codes[meaning(label)]
        if fitted_labels and is_non_answer(label):
            return None
        # A label may have been reworded, unless the code's old label has moved to another code.
        has_moved = fitted_labels.get(code) in source_labels
        return label if has_moved or (as_words and not isinstance(code, str)) else code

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
    """Return the cells with each label replaced by its code.

    A label such as "2" may also spell a code. So nothing changes unless some cell holds a label
    that cannot be a code.
    """
    if not (labels and isinstance(values, Factor)):
        return values
    codes = {meaning(code) for code, _ in labels}
    if not ({meaning(label) for _, label in labels} - codes) & set(map(meaning, values.levels)):
        return values
    return recoded(values, tuple((label, code) for code, label in reversed(labels)))


def labels_to_codes(values: Sequence[Level], labels: Labels) -> list[Any]:
    """Return values that a user has listed, with each label as its code."""
    codes = {meaning(label): code for code, label in reversed(labels)}
    codes |= {meaning(code): code for code, _ in labels}
    return [codes.get(meaning(v), v) if isinstance(v, str) else v for v in values]
