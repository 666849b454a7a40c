"""Finds the order of levels that are a usual worded scale, numbered labels, or bands."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from roughclust._text.bands import band_places
from roughclust._text.patterns import lazy_pattern
from roughclust._text.words import fold

MOST_LEVELS = 40  # the most that a scale or a set of bands may have, with its non-answers
_LEAST_STEPS = 3  # two levels have no order that a model could use

_NON_ANSWER = lazy_pattern(
    r"(?:i |i am |i'm )?(?:(?:do not|don'?t|does not|doesn'?t) (?:know|remember|recall|apply)"
    r"|(?:can ?not|can'?t) (?:say|choose|tell|remember)|(?:not |un)sure|no (?:opinion|idea)"
    r"|(?:prefer|would prefer|would rather|rather) not (?:to )?(?:say|answer|disclose|respond)"
    r"|(?:refused?|declined?)(?: to (?:say|answer|state))?|refusal|no (?:answer|response|reply)"
    r"|not (?:applicable(?: to me)?|asked|answered|stated|ascertained|available|reported"
    r"|in universe|known)|inapplicable|skip|skipped|missing|unknown|dk|na|n/a|iap|niu"
    r"|weiss nicht|keine angabe|ne sai[st] pas|no sabe|no contesta)"
)

# The steps of each scale from low to high. Bars separate the wordings of one step.
_SCALES = [
    "never|not at all|none of the time, almost never|hardly ever|very rarely, rarely, seldom|"
    "a little of the time|not often|infrequently, occasionally|once in a while, sometimes|"
    "some of the time|some|several days, about half the time|half the time|"
    "more than half the days, fairly often|regularly, often|frequently|freq|frequent, "
    "very often|very frequently, usually|most of the time|mostly, almost always|nearly always|"
    "nearly every day, always|all of the time|all the time",
    "never, less often|less than once a year|rarely, yearly|annually|once a year, "
    "a few times a year|several times a year, quarterly, less than monthly|less than once a month|"
    "less often than monthly|every few months, "
    "monthly|once a month|every month, a few times a month|several times a month|fortnightly, "
    "less than once a week, weekly|once a week|every week, twice a week, a few times a week|"
    "several times a week|more than once a week, almost daily|almost every day|most days, "
    "daily|every day|once a day|everyday, several times a day|more than once a day, hourly",
    "terrible|awful, very poor|very bad|vpoor, poor|bad, below average, fair, average|ok|okay|"
    "acceptable|satisfactory|adequate|neutral|moderate|medium, above average, good, "
    "very good|vgood|verygood, great, excellent, outstanding|exceptional",
    "none|no|zero|absent, very low|lowest|vlow|verylow, low|lo|lower|below average, "
    "medium low|lower middle|low medium, medium|med|mid|middle|moderate|average|intermediate|"
    "normal, medium high|upper middle, high|hi|higher|upper|above average, "
    "very high|highest|vhigh|veryhigh, extreme",
    "none|no|absent|normal|never, minimal|trace, slight|very mild, mild|light|minor|some, "
    "moderate|medium|mod, marked|serious|major, severe|heavy, very severe, extreme|critical",
    "none|not at all|nothing|none at all, hardly any|very little|almost none, not much|"
    "not very much, a little|little|a little bit|a few|few|only a little, some|somewhat|only some, "
    "a moderate amount|moderately|a fair amount, quite a bit|quite a lot, a lot|much|many|lots, "
    "very much|a great deal|most, extremely|completely|all",
    "xxs, xs|extra small|very small|tiny, s|small, m|medium|med|mid, l|large|big, "
    "xl|extra large|very large, xxl|huge",
    "definitely not|definitely no, probably not|probably no, maybe|might or might not|possibly, "
    "probably|probably yes, definitely|definitely yes",
    "none, beginner|novice, basic, intermediate, advanced, expert",
]
# For each scale, the position of each wording on it.
_SCALE_PLACES = [
    {word: place for place, step in enumerate(scale.split(", ")) for word in step.split("|")}
    for scale in _SCALES
]

# Other scales grade one word, as in "somewhat useful". These are the grades from weak to strong.
# The empty entry is the place of the word without a grade.
_GRADES = (
    "slightly|a little|a bit|mildly|lean|leaning|weakly, somewhat|tend to|partly|partially, "
    "moderately, fairly|rather|pretty, quite|mostly, , very|strongly|highly|much|a lot|far, "
    "extremely|very much|very strongly, completely|totally|entirely|absolutely|definitely"
)
_STRENGTHS = {
    word: strength
    for strength, grade in enumerate(_GRADES.split(", "), 1)
    for word in grade.split("|")
}
_STRENGTHS |= {
    "not at all": -10,
    "not": -6,
    "not very": -3,
    "notvery": -3,
    "not too": -3,
    "not so": -3,
}
_GRADE = "|".join(sorted(filter(None, _STRENGTHS), key=len, reverse=True))
_GRADED = lazy_pattern(rf"(?:({_GRADE})(?: |$))?(.*?)(?: ({_GRADE}|at all))?", re.DOTALL)
_MIDDLE = lazy_pattern(
    r"neutral|neither\b.*|undecided|uncertain|indifferent|moderate|middle of the road|no change"
    r"|(?:about |stayed |stay )?(?:the )?same|about right|just right|mixed|average"
)
# The positive word that each of these is the opposite of, or for `_SYNONYMS` the same as.
_OPPOSITES = {
    "oppose": "support",
    "favor": "support",
    "favour": "support",
    "bad": "good",
    "poor": "good",
    "worse": "better",
    "negative": "positive",
    "difficult": "easy",
    "hard": "easy",
    "less": "more",
    "low": "high",
    "lower": "higher",
    "false": "true",
    "weak": "strong",
    "liberal": "conservative",
    "too little": "too much",
    "decreased": "increased",
}
_SYNONYMS = {"favor", "favour"}
_NEGATION = lazy_pattern(r"(?:dis|un|in|im|ir)(?=[a-z]{4})")
_STEP = r"(-?\d{1,18})"  # bounded, since `int` refuses thousands of digits
# A number before its words, as in "1 - Never", or after them, as in "Never (1)".
_NUMBERED = lazy_pattern(rf"\(?{_STEP}(?:\)? ?[-–=.:)] ?| |$)(\D.*)?|(\D.*?) ?[(= ] ?{_STEP}\)?")
# Words that suggest the end of a rating scale.
_ANCHOR = lazy_pattern(rf"\b(?:{_GRADE}|always|none|poor|excellent|low|high|worst|best)\b")


def is_non_answer(level: Any) -> bool:
    """Say whether the level is "Don't know", "Refused" or the like, or several such joined."""
    if not isinstance(level, str):
        return False
    text = _plain(level)
    if match := _NUMBERED.fullmatch(text):
        text = match[2] or match[3] or ""
    parts = re.split(r" ?[/,;] ?| or | [-–] ", text.replace("n/a", "na").strip("()[] "))
    return all(_NON_ANSWER.fullmatch(part) for part in parts)


@lru_cache(1024)
def find_order(levels: frozenset[Any]) -> tuple[Any, ...]:
    """Return the levels from low to high, without the non-answers, or none if they have no order.

    Example:
        >>> find_order(frozenset({"Agree", "Disagree", "Strongly agree", "Don't know"}))
        ('Disagree', 'Agree', 'Strongly agree')
        >>> find_order(frozenset({"1. White", "2. Black", "3. Asian"}))
        ()
    """
    if len(levels) > MOST_LEVELS or str not in map(type, levels):
        return ()
    steps = [level for level in levels if not is_non_answer(level)]
    if len(steps) < _LEAST_STEPS:
        return ()
    texts = [_plain(str(step)) for step in steps]
    for find_places in band_places, _worded_places, _numbered_places:
        if (places := find_places(texts)) and len(set(places)) == len(steps):
            return tuple(step for _, step in sorted(zip(places, steps, strict=True)))
    return ()


def _plain(text: str) -> str:
    """Return the text in lower case, with spaces between words that a program has joined."""
    text = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])|(?<=[A-Za-z])[_.-](?=[A-Za-z])", " ", text)
    return fold(text).replace("’", "'")


def _worded_places(texts: Sequence[str]) -> list[Any] | None:
    """Return each text's place on a usual or a graded scale, or None if they are not all on one."""
    for steps in _SCALE_PLACES:
        if all(text in steps for text in texts):
            return [steps[text] for text in texts]
    return _graded_places(texts)


def _graded_places(texts: Sequence[str]) -> list[int] | None:
    """Return each text's place on a scale that grades one word and its opposite, or else None.

    A middle such as "neutral" is at 0. "Very useful" is above it by the strength of its grade, and
    "very unlikely" is as far below it as "very likely" is above.
    """
    graded = {text: _grade(text) for text in texts if not _MIDDLE.fullmatch(text)}
    words = {word for word, _ in graded.values() if word}
    if [text for text, (word, _) in graded.items() if word] == list(words) and len(words) == 1:
        return None  # one unknown word beside mere grades could be any step
    positives, places = set(), dict.fromkeys(texts, 0)
    for text, (word, strength) in graded.items():
        positive = _NEGATION.sub("", word, count=1) if _NEGATION.match(word) else word
        positive = _OPPOSITES.get(word) or (positive if positive in words else word)
        places[text] = strength if positive == word or word in _SYNONYMS else -strength
        positives.add(positive)
    return list(places.values()) if len(positives - {""}) <= 1 else None


def _grade(text: str) -> tuple[str, int]:
    """Return the word that the text grades, and how strongly. "Not very" is negative."""
    match = _GRADED.fullmatch(text)
    assert match  # as every part is optional
    before, word, after = match.groups("")
    return word, _STRENGTHS["not at all" if after == "at all" else before or after]


def _numbered_places(texts: Sequence[str]) -> list[Any] | None:
    """Return the numbers of labels such as "1 - Not at all", or None if they are no scale.

    The options of any list may be numbered, so the words must suggest a scale too: some middle
    steps have no words, an end has a word such as "very", or the words have an order of their own.
    """
    matches = [match for text in texts if (match := _NUMBERED.fullmatch(text))]
    if len(matches) < len(texts):
        return None
    numbered = [(int(match[1] or match[4]), match[2] or match[3] or "") for match in matches]
    first, *middle, last = words = [word for _, word in sorted(numbered)]
    has_bare_middle = not all(middle) and bool(first or last)
    is_anchored = first != last and (_ANCHOR.search(first) or _ANCHOR.search(last))
    places = band_places(words) or _worded_places(words) or []
    if has_bare_middle or is_anchored or len(set(places)) == len(words):
        return [number for number, _ in numbered]
    return None
