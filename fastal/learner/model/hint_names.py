"""The class that a hint's text means, as language models and old systems write it."""

import re
import unicodedata
from functools import lru_cache
from typing import Any

# A hyphen after a letter, as in "class-1", is no minus sign.
_WORD = re.compile(r"(?:(?<!\w)-)?\d+(?:\.\d+)?|[^\W_]+[+#]*")
_DECORATION = " \t\r\n*_`'\"“”‘’«».,;:!()[]{}<>。"
_LEAD_INS = {
    *("label", "class", "answer", "category", "prediction", "classification", "result", "output"),
    *("intent", "topic", "sentiment", "type", "predicted", "final", "correct", "json"),
    *("the", "a", "an", "my", "is", "s", "it", "this", "that"),
}
"""The words that may come before a class. Any other might negate it, as "unlikely" does."""


@lru_cache(maxsize=4)  # every fit asks again, and free-form hints may all differ
def class_places(names: tuple, classes: tuple) -> tuple[int, ...]:
    """Give each name's place among the classes, or -1 if it means none of them or several.

    A name may differ from its class in letter case, in marks around it, as in ``**refund**``, or
    by a few words that lead up to it, as in ``Label: refund``.
    """
    exact = {name: place for place, name in enumerate(classes)}
    folded = {_folded(name): place for name, place in exact.items()}
    by_words: dict[tuple[str, ...], set[int]] = {}
    for text, place in folded.items():
        by_words.setdefault(tuple(_WORD.findall(text)), set()).add(place)

    def place_of(name: Any) -> int:
        if name is None or name in exact:
            return exact.get(name, -1)
        text = _folded(name)
        words = list(_WORD.finditer(text))
        for n_passed, start in enumerate([0, *(word.end() for word in words)]):
            if n_passed and words[n_passed - 1][0] not in _LEAD_INS:
                break
            rest = text[start:]
            for form in (rest, rest.strip(_DECORATION)):
                if form in folded and (form == text or not rest.startswith("-")):
                    return folded[form]
            places = by_words.get(tuple(word[0] for word in words[n_passed:]), ())
            if len(places) == 1 and n_passed < len(words):
                return min(places)
        return -1

    return tuple(map(place_of, names))


def _folded(name: Any) -> str:
    is_whole = isinstance(name, float) and name.is_integer()
    return unicodedata.normalize("NFKC", str(int(name) if is_whole else name)).strip().casefold()
