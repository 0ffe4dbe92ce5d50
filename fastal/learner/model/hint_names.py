"""The class that a hint's text means, as language models and old systems write it."""

import re
import unicodedata
from functools import lru_cache
from typing import Any

_WORD = re.compile(r"-?\d+(?:\.\d+)?|[^\W_]+[+#]*")
_DECORATION = " \t\r\n*_`'\"“”‘’«».,;:!()[]{}<>。"
_NEGATIONS = {"no", "not", "non", "t", "never", "neither", "without", "cannot", "except"}


@lru_cache(maxsize=4)  # every fit asks again, and free-form hints may all differ
def class_places(names: tuple, classes: tuple) -> tuple[int, ...]:
    """Give each name's place among the classes, or -1 if it means none of them or several.

    A name may differ from its class in letter case, in marks around it, as in ``**refund**``, or
    by further words, as in ``Label: refund``.
    """
    exact = {name: place for place, name in enumerate(classes)}
    folded = {_folded(name): place for name, place in exact.items()}
    by_words: dict[tuple[str, ...], set[int]] = {}
    for text, place in folded.items():
        by_words.setdefault(tuple(_WORD.findall(text)), set()).add(place)
    sizes = sorted({len(words) for words in by_words} - {0}, reverse=True)

    def place_of(name: Any) -> int:
        if name is None or name in exact:
            return exact.get(name, -1)
        text = _folded(name)
        for form in (text, text.strip(_DECORATION), text.rpartition(":")[2].strip(_DECORATION)):
            if form in folded:
                return folded[form]
        words, found = _WORD.findall(text), set[int]()
        for size in sizes:  # the longest first, so that "not spam" does not also say "spam"
            for start in range(len(words) - size + 1):
                if places := by_words.get(tuple(words[start : start + size])):
                    found |= places
                    words[start : start + size] = [""] * size
        return found.pop() if len(found) == 1 and _NEGATIONS.isdisjoint(words) else -1

    return tuple(map(place_of, names))


def _folded(name: Any) -> str:
    is_whole = isinstance(name, float) and name.is_integer()
    return unicodedata.normalize("NFKC", str(int(name) if is_whole else name)).strip().casefold()
