"""The survey platforms, and the bookkeeping columns that each adds to the answers in an export.

Names are compared by their letters and digits alone, in lower case. So "Duration (in seconds)"
also matches R's "Duration..in.seconds.", janitor's "duration_in_seconds" and SPSS's spelling.
"""

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import NamedTuple

QUALTRICS, SURVEY_MONKEY = "Qualtrics", "SurveyMonkey"


class Platform(NamedTuple):
    """How to recognise one platform's export, and its bookkeeping columns.

    Each text but `name` is a list with spaces between its items. They are regular expressions that
    must match a whole `plain_name`, except for the `endings`.

    Attributes:
        name: The platform's name, for the user.
        marks: The columns by which an export is recognised.
        least_marks: How many of those patterns must match a column.
        others: Its further columns, whose names ordinary tables use too.
        needs_questions: Whether the marks are so common that they count only at the start of a
            table whose other names are worded like questions.
        needs_column: One more column that must be there too.
        endings: The endings of columns that come as a set with one prefix, such as Q1_Browser,
            Q1_Version and Q1_Resolution.
        timings_from: The first column of timers. Every later name with "time" in it is a timer too.
    """

    name: str
    marks: str
    least_marks: int
    others: str = ""
    needs_questions: bool = False
    needs_column: str = ""
    endings: str = ""
    timings_from: str = ""


PLATFORMS = (
    Platform(
        QUALTRICS,
        marks=r"responseid recordeddate durationinseconds progress finished distributionchannel "
        r"userlanguage locationlatitude recipientemail externalreference responseset",
        least_marks=3,
        # The last lines are page timers, fraud checks and the order of display.
        others=r"startdate enddate status ipaddress recipient(first|last)name name emailaddress "
        r"externaldatareference location(longitude|accuracy) "
        r".*(firstclick|lastclick|pagesubmit|clickcount)\d* "
        r"q(recaptcha|relevantid|ballotboxstuffing|duplicaterespondent|totalduration"
        r"|datapolicyviolations|terminateflag|straightlining|unanswered).* "
        r"fl\d+do.* q\d+do\d*",
        endings="browser version operatingsystem resolution useragent flashversion javasupport",
    ),
    Platform(
        SURVEY_MONKEY,
        marks=r"respondentid collector(id|nm) customdata1?",
        least_marks=2,
        others=r"startdate enddate date(created|modified) ipaddress emailaddress (first|last)name "
        r"custom(data)?\d+",
    ),
    Platform(  # without the collector, or as its export for SPSS numbers the questions
        SURVEY_MONKEY,
        marks=r"startdate enddate",
        least_marks=2,
        others=r"respondentid collector(id|nm) ipaddress emailaddress (first|last)name",
        needs_column=r"q000\d+|respondentid",
    ),
    Platform(  # formerly SurveyGizmo; it comes before LimeSurvey, which has "Date submitted" too
        "Alchemer",
        marks=r"timestarted datesubmitted status",
        least_marks=3,
        others=r"responseid contactid legacycomments comments language referer sessionid useragent "
        r"tags ipaddress longitude latitude country city stateregion postal",
        needs_questions=True,
    ),
    Platform(  # a heading is a code, its English or German text, or the code and then the text
        "LimeSurvey",
        marks=r"submitdate.*|datesubmitted|datumabgeschickt lastpage.*|letzteseite "
        r"startlanguage.*|startsprache datestamp.*|datelastaction|datumletzteaktivität",
        least_marks=2,
        others=r"(id)?(responseid|antwortid)? (seed){1,2} (seed)?zufallsgeneratorstartwert "
        r"(token){0,2}(accesscode|zugangscode)? (startdate)?(datestarted|datumgestartet)? "
        r"(ipaddr)?(ipaddress|ipadresse)? (refurl)?(referrerurl|weiterleitungsurl)? "
        r"(grouptime|gruppenzeit|questiontime|fragenzeit).*",
        timings_from=r"interviewtime.* totaltime gesamtzeit",
    ),
    Platform(
        "Microsoft Forms",
        marks=r"id starttime completiontime email|name|lastmodifiedtime",
        least_marks=4,
        others=r"language quizfeedback gradepostedtime",
    ),
    Platform(
        "Microsoft Forms",
        marks=r"starttime|startzeit|horadeinicio|heurededébut "
        r"completiontime|fertigstellungszeit|horadefinalización|heuredefin",
        least_marks=2,
        others=r"id email name lastmodifiedtime correoelectrónico nombre adressedemessagerie nom",
        needs_questions=True,
    ),
    Platform(
        "Google Forms",
        marks=r"timestamp|zeitstempel|marcatemporal|horodateur|carimbodedatahora|tijdstempel"
        r"|informazionicronologiche|отметкавремени|タイムスタンプ|타임스탬프",
        least_marks=1,
        others=r"emailaddress username",
        needs_questions=True,
    ),
)

_LEAST_ENDINGS = 3  # a survey may itself ask for an app's version and browser
_FIRST_COLUMNS = 4  # room for row names and an id before a form's times
_LEAST_QUESTION_SHARE = 0.25  # forms also ask for "Age" and "Gender"
# A name looks like a question if it has a question mark, a word such as "how", a number such as Q1,
# four words, or six words joined by dots or underscores, as R joins them.
_QUESTION = re.compile(
    r"[?？]|(^|[\W_])(you|your|how|what|which|why|question)($|[\W_])|^q\d|(\S+ ){3}\S"
    r"|([^\W_][._]+[^\W_]*?){5}[^\W_]",
    re.IGNORECASE,
)
_LONGEST_NAME = 120  # characters that are searched for signs of a question
_NOT_LETTERS = re.compile(r"[^\w\0]+|_")


def plain_name(name: Hashable) -> str:
    """Return a name's letters and digits, in lower case."""
    return _NOT_LETTERS.sub("", str(name).lower())


def bookkeeping_columns(names: Sequence[Hashable]) -> dict[int, str]:
    """Return the platform's name for each position that holds one of its bookkeeping columns.

    The result is empty unless the names are those of an export.
    """
    if isinstance(names, range):
        return {}
    return dict(_bookkeeping_columns(tuple(names)))


@lru_cache(maxsize=16)  # each batch of a stream, and each call of predict, has the same names
def _bookkeeping_columns(names: tuple[Hashable, ...]) -> tuple[tuple[int, str], ...]:
    # One pass over the joined names keeps a table of 100,000 columns fast.
    plain = plain_name("\0".join(str(name).replace("\0", "") for name in names)).split("\0")
    for platform in PLATFORMS:
        if _is_export(platform, names, plain):
            return tuple((position, platform.name) for position in _positions(platform, plain))
    return ()


def _is_export(platform: Platform, names: Sequence[Hashable], plain: list[str]) -> bool:
    """Return whether the names are those of this platform. `plain` has their plain forms."""
    searched = plain[:_FIRST_COLUMNS] if platform.needs_questions else plain
    lines = "\n".join(["", *searched, ""])

    def occurs(pattern: str) -> bool:
        return bool(re.search(f"\n({pattern})\n", lines))

    if sum(map(occurs, platform.marks.split())) < platform.least_marks:
        return False
    if not platform.needs_questions:
        return all(map(occurs, platform.needs_column.split()))
    n_questions = sum(bool(_QUESTION.search(str(name)[:_LONGEST_NAME])) for name in names)
    n_asked = len(names) - len(_positions(platform, plain))
    return n_questions >= max(_LEAST_QUESTION_SHARE * n_asked, 1)


def _positions(platform: Platform, plain: list[str]) -> list[int]:
    """Return the positions of the platform's bookkeeping columns among these plain names."""
    pattern = re.compile("|".join(f"{platform.marks} {platform.others}".split()))
    first_timer = re.compile("|".join(platform.timings_from.split()))
    in_sets = _names_in_sets(platform.endings.split(), plain)
    positions, is_in_timings = [], False
    for position, name in enumerate(plain):
        starts_timings = bool(name and first_timer.fullmatch(name))
        is_in_timings |= starts_timings
        is_timer = starts_timings or (is_in_timings and "time" in name)
        if is_timer or name in in_sets or (name and pattern.fullmatch(name)):
            positions.append(position)
    return positions


def _names_in_sets(endings: list[str], plain: list[str]) -> set[str]:
    """Return each prefix with every ending, for the prefixes that occur with several endings."""
    starts = Counter(name.removesuffix(e) for e in endings for name in plain if name.endswith(e))
    return {start + e for start, n in starts.items() if n >= _LEAST_ENDINGS for e in endings}
