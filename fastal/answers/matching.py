"""Matching what a labeller typed to the classes of a campaign."""

import difflib
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..tables.dates import MONTHS
from ..tables.numbers import is_number
from ..tables.text import MAX_PROBLEMS, listing
from .classes import class_key, saved_spelling

SKIP = object()
SKIP_WORDS = ("skip", "?")
# Half-star ratings have five fractional classes. Many more than that are measurements.
MAX_FRACTIONS = 10
MAX_SLIP_LENGTH = 100  # comparing costs the square of the length
_ERROR_VALUE = re.compile(r"#(NAME\?|VALUE!|REF!|DIV/0!|NUM!|NULL!|N/A|SPILL!|#+)|Err:\d+")
_PAIR = re.compile(r"(\d\d?|[a-z]{3,9})[-/:. ](\d{1,4}|[a-z]{3,9})")
_WITH_YEAR = re.compile(r"\d{4}[-/](\d\d?[-/]\d\d?)|(\d\d?[-/.:]\d\d?)(?:[-/.]\d{2,4}|:00)")


@dataclass
class Matches:
    """The class (or SKIP) of each spelling, and why the others are refused."""

    meaning: dict[str, Any] = field(default_factory=dict)
    refused: dict[str, str] = field(default_factory=dict)
    remedies: dict[str, str] = field(default_factory=dict)


def match_classes(
    typed: Counter[str], classes: Sequence[Any], offered: Sequence[Any], allow_new: bool
) -> Matches:
    """Match each spelling to a class, or with `allow_new` make it one. Messages name `offered`."""
    exact, dated = {str(name): name for name in classes}, defaultdict(list)
    known: dict[str, list[Any]] = {}  # the classes of each key
    near: dict[tuple[str, ...], str] = {}  # a key of each cut

    def add(name: Any) -> None:
        key = class_key(str(name))
        known.setdefault(key, []).append(name)
        near.update(dict.fromkeys(_cuts(key), key))

    for text, name in exact.items():
        add(name)
        dated[_pair(text)].append(name)
    is_whole = bool(exact) and all(type(name) is int for name in classes)
    found, fractions, spelled = Matches(), [], dict[str, str]()
    # Commonest first, so that the rare spelling is the one taken for a slip.
    for text, _ in typed.most_common():
        key, bare = class_key(text), text if text in exact else text.removeprefix("'")
        names = [exact[bare]] if bare in exact else known.get(key) or _undated(key, dated)
        twin = next((near[cut] for cut in _cuts(key) if _is_slip(key, near.get(cut))), None)
        if len(names) > 1:
            found.refused[text] = f"could be any of {listing(names)}. Type one of them exactly."
        elif names and spelled.get(key, bare) != bare and re.fullmatch(r"\d+\.\d+", key):
            found.refused[text] = f"may or may not be the class {spelled[key]!r}. Spell them alike."
            found.remedies["classes"] = "name the classes"
        elif names:
            found.meaning[text] = names[0]
        elif key in SKIP_WORDS:
            found.meaning[text] = SKIP
        elif _ERROR_VALUE.fullmatch(text):
            found.refused[text] = "is a spreadsheet's error. Type an apostrophe before the class."
        elif not allow_new:
            is_shown = len(found.refused) < MAX_PROBLEMS  # a search costs a pass over the classes
            close = [twin] if twin else is_shown and difflib.get_close_matches(key, known, 1, 0.8)
            meant = [name for name in known[close[0]] if name in offered] if close else []
            hint = f"Did you mean {listing(meant)}?" if meant else ""
            hint = hint or (f"The classes are {listing(offered, 5)}." if is_shown else "")
            found.refused[text] = f"is not a class. {hint}"
            found.remedies["allow_new"] = "accept new classes"
        elif twin:
            found.refused[text] = f"looks like a slip for {listing(known[twin])}. Correct it."
            found.remedies["classes"] = "add it as a class"
        else:
            name = re.sub(r"\A(-?\d+)\.0+\Z", r"\1", bare if bare[:1] in tuple("=+-@") else text)
            is_integer = re.fullmatch(r"-?\d{1,18}", name)
            found.meaning[text] = int(name) if is_whole and is_integer else name
            add(found.meaning[text])
            spelled[key] = bare
            if not is_integer and is_number(name):
                fractions.append(text)
    if len(fractions) > MAX_FRACTIONS:
        found.refused[fractions[0]] = (
            f"is one of {len(fractions)} different fractions, which would each be a class. "
            "Numbers need a campaign whose task is regression."
        )
        found.remedies["classes"] = "name them as classes"
    return found


def spreadsheet_damage(
    typed: Collection[str], classes: Sequence[Any], is_csv: bool
) -> dict[str, str]:
    """Say which of one file's spellings a spreadsheet may have made out of another class."""
    names, twins, damage = list(dict.fromkeys(map(str, classes))), defaultdict(list), {}
    for name in names:
        twins[saved_spelling(name)].append(name)
    # A spelling that saving would have changed shows that the file was not saved so.
    kept = {saved_spelling(text) for text in typed if text != saved_spelling(text)}
    masks = {_as_windows_1252(name): name for name in names if _as_windows_1252(name) != name}
    is_unicode = not is_csv or any(_as_windows_1252(text) != text for text in typed)
    for text in typed:
        is_masked = text in masks or (not names and "?" in text and _only_marks(text, typed))
        if "\ufffd" in text or (is_masked and not is_unicode and text not in twins):
            damage[text] = (
                "may have lost its letters in a file that was not saved as UTF-8. Fill in the "
                "sheet as 'CSV UTF-8' or .xlsx, and to pass over a row type 'skip'."
            )
        elif len(twins.get(text, ())) > 1 and text not in kept:
            damage[text] = (
                f"could be any of {listing(twins[text])}, which a spreadsheet saves alike. "
                "Write the batch as .xlsx, or rename the classes."
            )
    return damage


def _only_marks(text: str, typed: Collection[str]) -> bool:
    return not text.strip("? ") and (text != "?" or all(not t.strip("? ") for t in typed))


def _as_windows_1252(text: str) -> str:
    return text.encode("cp1252", "replace").decode("cp1252")


def _pair(text: str) -> tuple[int, ...] | None:
    """Give the two numbers of a class such as 10-20 or 3/4, in order of size."""
    if not (found := _PAIR.fullmatch(text.lower())):
        return None
    numbers = [int(part) if part.isdigit() else MONTHS.get(part, -1) for part in found.groups()]
    return tuple(sorted(numbers)) if min(numbers) >= 0 and not is_number(text) else None


def _undated(key: str, dated: dict[Any, list[Any]]) -> list[Any]:
    """Find the classes that a spreadsheet would save as this date, such as 10-20 as Oct-20."""
    if with_year := _WITH_YEAR.fullmatch(key):
        key = (with_year[1] or with_year[2]).replace(".", "-")
    elif not re.search("[a-z]", key):
        return []
    pair = _pair(key)
    return dated.get(pair, []) if pair else []


def _cuts(key: str) -> list[tuple[str, ...]]:
    """List a key and its forms with one letter dropped, each with the numbers in it."""
    numbers = re.findall(r"-?\d+", key)  # which are never slips
    ends = range(len(key) + 1) if len(key) <= MAX_SLIP_LENGTH else ()
    return [(key[:i] + key[i + 1 :], *numbers) for i in ends]


def _is_slip(key: str, other: str | None) -> bool:
    return other is not None and max(len(key), len(other)) >= 3
