"""One class for each kind of column: what it learns from its values, and how it encodes them."""

import hmac
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np

from ..tables.legacy import earlier_category_keys
from ..tables.schema import MOST_CATEGORIES, Categories, Numbers, category_key
from ..tables.text import listing

SKEWED = 2.0
"""Past this skewness, that of an exponential, a few large values would set a column's scale."""
LARGEST = 1e6
"""Standardised values are cut here, so that their squares fit a float32."""
YES, NO = {"true", "yes", "t", "y", "1"}, {"false", "no", "f", "n", "0"}
CYCLES = {"time of day": 1.0, "weekday": 7.0, "season": 365.2425}

LEAST_SHARE, SURPRISE = 0.15, 1e-4
"""Later rows that are all odd are a surprise if chance would so seldom make them so. Any oddity
is taken to have at least that share, so it takes five rows."""
OTHER_UNIT = 10.0
"""A later number is odd if it is so many times the usual size, or so small a part of it."""
CENTURY = 36524.25  # days


@dataclass
class Job:
    """The settings of one transform, and what it came across in the current column."""

    cache: Any = None
    remembered: dict[bytes, Any] = field(default_factory=dict)
    n_threads: int | None = None
    first_row: int = 0
    n_done: int = 0
    advance: Callable[[int], object] = lambda n_cells: None
    counts: Counter[str] = field(default_factory=Counter)


@dataclass(frozen=True)
class Column:
    """A fitted column, whose fields are plain JSON values.

    In an encoded row, its features are multiplied by ``weight`` and stand ``repeats`` times.
    """

    kind: ClassVar[str]
    is_embedding: ClassVar[bool] = False
    name: str
    n_features: int
    description: str
    weight: float = field(default=1.0, kw_only=True)
    repeats: int = field(default=1, kw_only=True)
    missing_share: float = field(default=0.0, kw_only=True)

    def prepare(self, values: Any) -> Any:
        """Turn a whole column's parsed values into one cell for each row, for `transform`."""
        return values

    def transform(self, cells: Any, job: Job) -> np.ndarray:
        """Encode some prepared cells as a matrix."""
        raise NotImplementedError

    def change_in(self, cells: Any) -> str:
        """Say how a later table's prepared cells are unlike the first's, as after a new export."""
        return ""

    def _blankness(self, is_missing: np.ndarray) -> str:
        is_blank = is_missing.all() and _is_surprise(self.missing_share, len(is_missing))
        return "is blank in every row" * bool(is_blank)

    def concealed(self, salt: str) -> Self:
        """Give a column that encodes the same, and holds no cell's text."""
        return self


def _hashed(text: str, salt: str) -> str:
    """Give a text's salted hash, or with no salt the text itself."""
    if not salt:
        return text
    return hmac.digest(salt.encode(), text.encode(errors="surrogatepass"), "sha256")[:16].hex()


def _is_surprise(share: float, n_rows: int) -> bool:
    return max(share, LEAST_SHARE) ** n_rows < SURPRISE


@dataclass(frozen=True)
class Number(Column):
    """A standardised number. A missing cell gets the median, and a flag if the table had any."""

    kind = "number"
    median: float
    knee: float  # a skewed column is logarithmic further than this from the median; else 0
    mean: float
    scale: float
    as_missing: list[str]  # words, such as "unknown", that stand among the numbers
    salt: str = ""  # if there is one, those words are hashed with it

    @classmethod
    def fit(cls, name: str, values: Numbers) -> Self:
        """Measure a column, whose cells that are not numbers count as missing."""
        numbers, unread = values
        known = numbers[np.isfinite(numbers)].clip(-1e150, 1e150)  # so that squares are finite
        n_missing, known = len(numbers) - len(known), known if known.size else np.zeros(1)
        median, knee = float(np.median(known)), 0.0
        offsets = known - median
        is_flag = ((known == known.min()) | (known == known.max())).all()
        if is_flag:
            mean, scale = offsets.min(), np.ptp(offsets)
        else:
            scores = (offsets - offsets.mean()) / (offsets.std() or 1)
            if abs(np.mean(scores * scores * scores)) > SKEWED:
                knee = float(np.median(np.abs(offsets[offsets != 0])))
            offsets = _squashed(offsets, knee)
            mean, scale = offsets.mean(), offsets.std()
        words = ["number", *["long tail shortened"] * bool(knee)]
        words += [f"{n_missing:,} missing"] * bool(n_missing)
        words += [f"counting {listing(sorted(unread), 3)} as missing"] * bool(unread)
        fitted = median, knee, float(mean), float(scale) or 1.0, sorted(unread)
        share = n_missing / len(numbers)
        return cls(name, 1 + bool(n_missing), ", ".join(words), *fitted, missing_share=share)

    def takes_as_missing(self, word: str) -> bool:
        """Tell whether the first table had this word among its numbers."""
        return _hashed(word, self.salt) in self.as_missing

    def prepare(self, values: Numbers) -> np.ndarray:
        return values.values

    def change_in(self, cells: np.ndarray) -> str:
        is_known = np.isfinite(cells)
        sizes = np.abs(cells[is_known & (cells != 0)])
        usual = max(abs(self.median), self.knee or self.scale)
        for is_odd in sizes > OTHER_UNIT * usual, sizes < usual / OTHER_UNIT:
            if is_odd.sum() > 0.8 * len(sizes) and _is_surprise(0, is_odd.sum()):
                return f"holds numbers near {np.median(sizes):g}, where the first had {usual:g}"
        return self._blankness(~is_known)

    def concealed(self, salt: str) -> Self:
        if self.salt or not self.as_missing:
            return self
        words = [_hashed(word, salt) for word in self.as_missing]
        description = self.description.partition(", counting ")[0]
        return replace(self, description=description, as_missing=words, salt=salt)

    def transform(self, cells: np.ndarray, job: Job) -> np.ndarray:
        is_missing = ~np.isfinite(cells)
        with np.errstate(over="ignore"):
            offsets = _squashed(np.where(is_missing, 0, cells - self.median), self.knee)
            scaled = ((offsets - self.mean) / self.scale).clip(-LARGEST, LARGEST)
        return np.column_stack([scaled, is_missing][: self.n_features])


def _squashed(offsets: np.ndarray, knee: float) -> np.ndarray:
    return np.arcsinh(offsets / knee) if knee else offsets


@dataclass(frozen=True)
class Date(Column):
    """A date as a number, and as a point on a circle for each cycle that the table goes round."""

    kind = "date"
    trend: dict[str, Any]
    periods: list[float]

    @classmethod
    def fit(cls, name: str, values: np.ndarray) -> Self:
        """Measure a column of dates."""
        days = _days(values)
        trend, known = Number.fit(name, Numbers(days, {})), days[~np.isnan(days)]
        cycles = {
            cycle: period
            for cycle, period in CYCLES.items()
            if known.size and np.ptp(known) > period and np.ptp(known % period) > period / 24
        }
        words = trend.description.replace("number", ", ".join(["date", *cycles]), 1)
        return cls(name, trend.n_features + 2 * len(cycles), words, vars(trend), [*cycles.values()])

    def prepare(self, values: np.ndarray) -> np.ndarray:
        return _days(values)

    def transform(self, cells: np.ndarray, job: Job) -> np.ndarray:
        angles = 2 * np.pi * (cells[:, None] / self.periods % 1)
        circles = np.nan_to_num(np.hstack([np.sin(angles), np.cos(angles)])) / 2
        return np.hstack([Number(**self.trend).transform(cells, job), circles])

    def change_in(self, cells: np.ndarray) -> str:
        trend = Number(**self.trend)
        before, own, after = (
            np.abs(trend.transform(cells + shift, Job())[:, 0]) for shift in (-CENTURY, 0, CENTURY)
        )
        if np.mean((own > 3) & (np.minimum(before, after) < 2.5)) > 0.01:  # in standard deviations
            return "holds dates a century away from the first's, as years of two digits give"
        return trend._blankness(np.isnan(cells))


def _days(times: np.ndarray) -> np.ndarray:
    return (times.astype("M8[ms]") - np.datetime64(0, "ms")) / np.timedelta64(1, "D")


@dataclass(frozen=True)
class Category(Column):
    """A 0/1 column for each value, or one for two values. Missing is a value like the others."""

    kind = "category"
    values: list[str]
    salt: str = ""  # if there is one, the values are hashed with it
    rare_share: float = 0.0
    version: int = 1  # which told Unicode forms apart, and knew fewer words for missing

    @classmethod
    def fit(cls, name: str, values: Categories) -> Self:
        """Find a column's commonest values."""
        counts: Counter[str] = Counter()
        for text, count in zip(values.texts, np.bincount(values.codes).tolist(), strict=True):
            counts[category_key(text)] += count
        kept = sorted(counts, key=lambda value: (-counts[value], value))[:MOST_CATEGORIES]
        n_rare = len(counts) - len(kept)
        words = [f"category of {len(counts) - ('' in counts):,}"]
        words += [f"the rarest {n_rare:,} as one"] * bool(n_rare)
        words += [f"{counts['']:,} missing"] * ("" in counts)
        n_features, n_rows = 1 if len(kept) == 2 else len(kept) + bool(n_rare), len(values.codes)
        rare, missing = 1 - sum(counts[value] for value in kept) / n_rows, counts[""] / n_rows
        return cls(name, n_features, ", ".join(words), kept, "", rare, 2, missing_share=missing)

    def prepare(self, values: Categories) -> np.ndarray:
        """Give each row's place in `values`, or one past them, and whether it is blank."""
        places = {value: i for i, value in enumerate(self.values)}
        blank, yes, no = ({_hashed(word, self.salt) for word in own} for own in ([""], YES, NO))
        if set(places) <= blank | yes | no:
            for words in yes, no:
                if len(known := words & places.keys()) == 1:
                    places |= dict.fromkeys(words, places[known.pop()])
        keys = [_hashed(self._key(text, places), self.salt) for text in values.texts]
        found = [(places.get(key, len(self.values)), key in blank) for key in keys]
        return np.array(found, np.int16).reshape(-1, 2)[values.codes]

    def _key(self, text: str, places: dict[str, int]) -> str:
        if self.version > 1:
            return category_key(text)
        keys = list(earlier_category_keys(text))
        return next((key for key in keys if _hashed(key, self.salt) in places), keys[0])

    def change_in(self, cells: np.ndarray) -> str:
        n_new = int(((cells[:, 0] == len(self.values)) & (cells[:, 1] == 0)).sum())
        if n_new > 0.9 * len(cells) and _is_surprise(self.rare_share / 0.9, n_new):
            return "holds almost none of the first's common values"
        return self._blankness(cells[:, 1] > 0)

    def transform(self, cells: np.ndarray, job: Job) -> np.ndarray:
        codes, n_values = cells[:, 0], len(self.values)
        if self.n_features <= n_values:
            job.counts["with a value that the first table lacked"] += int((codes == n_values).sum())
        if n_values == 2:
            return np.array([[0], [1], [0.5]], np.float32)[codes]
        return np.eye(n_values + 1, self.n_features, dtype=np.float32)[codes]

    def concealed(self, salt: str) -> Self:
        if self.salt:
            return self
        return replace(self, values=[_hashed(value, salt) for value in self.values], salt=salt)


@dataclass(frozen=True)
class Vector(Column):
    """A list of numbers in each cell, such as an embedding that was made elsewhere."""

    kind = "vector"
    is_embedding = True
    mean: list[float]
    scale: float

    @classmethod
    def fit(cls, name: str, values: np.ndarray, *, is_alone: bool) -> Self:
        """Measure vectors. Beside other columns they are centred, and get a length of about 1."""
        width = values.shape[1]
        words = f"vector of {width:,} numbers"
        if is_alone:
            return cls(name, width, words, [0.0], 1.0)
        rows = values[:: len(values) // 2000 + 1].astype(np.float32).astype(float)
        scale = float(np.sqrt(rows.var(axis=0).sum())) or 1.0
        return cls(name, width, words, rows.mean(axis=0).tolist(), scale)

    def transform(self, cells: np.ndarray, job: Job) -> np.ndarray:
        return (cells.astype(np.float32) - np.array(self.mean, np.float32)) / np.float32(self.scale)
