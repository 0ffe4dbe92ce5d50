"""Matching what a labeller typed to the classes of a campaign."""

import difflib
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from ._text import fold, listing

SKIP = object()
SKIP_WORDS = ("skip", "?")


def match_labels(
    typed: Counter[str], classes: Sequence[Any], allow_new: bool
) -> tuple[dict[str, Any], dict[str, str]]:
    """Return the class (or SKIP) of each spelling, and the refusals."""
    exact = {str(name): name for name in classes}
    known = defaultdict(list)
    for text, name in exact.items():
        known[_key(text)].append(name)
    integers = exact and all(type(name) is int for name in classes)
    meaning, refused = {}, {}
    # Commonest first, so that the rare spelling is the one taken for a slip.
    for text, _ in typed.most_common():
        key = _key(text)
        twins = [] if key in known else [other for other in known if _one_slip_apart(key, other)]
        if text in exact:
            meaning[text] = exact[text]
        elif len(known.get(key, ())) > 1:
            refused[text] = f"could be any of {listing(known[key])}. Type one of them exactly."
        elif key in known:
            meaning[text] = known[key][0]
        elif key in SKIP_WORDS:
            meaning[text] = SKIP
        elif not allow_new:
            close = twins or difflib.get_close_matches(key, known, n=1, cutoff=0.8)
            hint = f"Did you mean {listing(known[close[0]])}?" if close else ""
            hint = hint or f"The classes are {listing(exact, 5)}."
            refused[text] = f"is not a class. {hint} Correct it, or accept it with --allow-new."
        elif twins:
            twin = listing(known[twins[0]])
            refused[text] = f"looks like a slip for {twin}. Correct it, or add it with --class."
        else:
            name = re.sub(r"\A(-?\d+)\.0+\Z", r"\1", text)
            meaning[text] = int(name) if integers and re.fullmatch(r"-?\d+", name) else name
            known[key].append(meaning[text])
    return meaning, refused


def _key(text: str) -> str:
    """Spell alike the labels that mean the same: `Cat ` and `cat`, `1.0` and `1`."""
    key = fold(text).removeprefix("'")
    number = re.fullmatch(r"\+?(-?)0*(\d+)(?:\.(\d*?)0*)?", key)
    return f"{number[1]}{number[2]}.{number[3] or ''}".rstrip(".") if number else key


def _one_slip_apart(a: str, b: str) -> bool:
    """Tell whether a letter was added, dropped, changed or moved. Numbers are never slips."""
    if max(len(a), len(b)) < 3 or re.findall(r"-?\d+", a) != re.findall(r"-?\d+", b):
        return False
    cuts_a, cuts_b = ({s[:i] + s[i + 1 :] for i in range(len(s) + 1)} for s in (a, b))
    return not cuts_a.isdisjoint(cuts_b)
