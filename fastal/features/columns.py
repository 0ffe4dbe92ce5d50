"""One class for each kind of column: what it learns from a table, and how it encodes cells."""

import hmac
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np

from ..errors import FastalError
from .cells import category_of, days_of, factorize, is_column, listed, numbers_of

MOST_CATEGORIES = 100
"""Rarer values share one column: a few hundred labels say nothing about each of them."""
SKEWED = 2.0
"""Past this skewness, that of an exponential, a few large values would set a column's scale."""
LARGEST = 1e6
"""Standardised values are cut here, so that their squares fit a float32."""
YES, NO = {"true", "yes", "t", "y", "1"}, {"false", "no", "f", "n", "0"}
CYCLES = {"time of day": 1.0, "weekday": 7.0, "season": 365.2425}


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

    def transform(self, values: np.ndarray, job: Job) -> np.ndarray:
        """Encode some cells as a matrix."""
        raise NotImplementedError

    def concealed(self, salt: str) -> Self:
        """Give a column that encodes the same, and holds no cell's text."""
        return self


def _hashed(text: str, salt: str) -> str:
    """Give a text's salted hash, or with no salt the text itself."""
    if not salt:
        return text
    return hmac.digest(salt.encode(), text.encode(errors="surrogatepass"), "sha256")[:16].hex()


def refuse_unread(name: str, unread: dict[str, int], first_row: int, expected: str) -> None:
    """Name the first cell of a column that could not be read, if there is one."""
    if unread:
        cell = min(unread, key=unread.__getitem__)
        raise FastalError(
            f"row {first_row + unread[cell]} of column {name!r} holds {listed([cell])}, "
            f"not {expected}"
        )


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
    def fit(cls, name: str, values: np.ndarray) -> Self:
        """Measure a column, whose cells that are not numbers count as missing."""
        numbers, unread = numbers_of(values)
        known = numbers[~np.isnan(numbers)].clip(-1e150, 1e150)  # so that squares are finite
        if not known.size:
            refuse_unread(name, unread, 0, "a number")
        n_missing, known = len(numbers) - len(known), known if known.size else np.zeros(1)
        median, knee = float(np.median(known)), 0.0
        offsets = known - median
        is_flag = ((known == known.min()) | (known == known.max())).all()
        if is_flag:
            mean, scale = offsets.min(), np.ptp(offsets)
        else:
            if abs(np.mean(((offsets - offsets.mean()) / (offsets.std() or 1)) ** 3)) > SKEWED:
                knee = float(np.median(np.abs(offsets[offsets != 0])))
            offsets = _squashed(offsets, knee)
            mean, scale = offsets.mean(), offsets.std()
        words = ["number", *["long tail shortened"] * bool(knee)]
        words += [f"{n_missing:,} missing"] * bool(n_missing)
        words += [f"counting {listed(sorted(unread), 3)} as missing"] * bool(unread)
        fitted = median, knee, float(mean), float(scale) or 1.0, sorted(unread)
        return cls(name, 1 + bool(n_missing), ", ".join(words), *fitted)

    def transform(self, values: np.ndarray, job: Job) -> np.ndarray:
        numbers, unread = numbers_of(values)
        known = set(self.as_missing)
        unread = {
            word: row for word, row in unread.items() if _hashed(word, self.salt) not in known
        }
        refuse_unread(self.name, unread, job.first_row, "a number")
        return self.standardised(numbers)

    def concealed(self, salt: str) -> Self:
        if self.salt or not self.as_missing:
            return self
        words = [_hashed(word, salt) for word in self.as_missing]
        description = self.description.partition(", counting ")[0]
        return replace(self, description=description, as_missing=words, salt=salt)

    def standardised(self, numbers: np.ndarray) -> np.ndarray:
        """Encode floats, of which NaN is missing."""
        is_missing = np.isnan(numbers)
        with np.errstate(over="ignore"):
            offsets = _squashed(np.where(is_missing, 0, numbers - self.median), self.knee)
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
        days, unread = days_of(values)
        refuse_unread(name, unread, 0, "a date such as 2024-01-31")
        trend, known = Number.fit(name, days), days[~np.isnan(days)]
        cycles = {
            cycle: period
            for cycle, period in CYCLES.items()
            if known.size and np.ptp(known) > period and np.ptp(known % period) > period / 24
        }
        words = trend.description.replace("number", ", ".join(["date", *cycles]), 1)
        return cls(name, trend.n_features + 2 * len(cycles), words, vars(trend), [*cycles.values()])

    def transform(self, values: np.ndarray, job: Job) -> np.ndarray:
        days, unread = days_of(values)
        refuse_unread(self.name, unread, job.first_row, "a date such as 2024-01-31")
        angles = 2 * np.pi * (days[:, None] / self.periods % 1)
        circles = np.nan_to_num(np.hstack([np.sin(angles), np.cos(angles)])) / 2
        return np.hstack([Number(**self.trend).standardised(days), circles])


@dataclass(frozen=True)
class Category(Column):
    """A 0/1 column for each value, or one for two values. Missing is a value like the others."""

    kind = "category"
    values: list[str]
    salt: str = ""  # if there is one, the values are hashed with it

    @classmethod
    def fit(cls, name: str, values: np.ndarray) -> Self:
        """Find a column's commonest values."""
        codes, distinct = factorize(values)
        counts: Counter[str] = Counter()
        for cell, count in zip(distinct, np.bincount(codes).tolist(), strict=False):
            counts[category_of(cell)] += count
        kept = sorted(counts, key=lambda value: (-counts[value], value))[:MOST_CATEGORIES]
        n_rare = len(counts) - len(kept)
        words = [f"category of {len(counts) - ('' in counts):,}"]
        words += [f"the rarest {n_rare:,} as one"] * bool(n_rare)
        words += [f"{counts['']:,} missing"] * ("" in counts)
        return cls(name, 1 if len(kept) == 2 else len(kept) + bool(n_rare), ", ".join(words), kept)

    def transform(self, values: np.ndarray, job: Job) -> np.ndarray:
        codes, distinct = factorize(values)
        n_values, places = len(self.values), {value: i for i, value in enumerate(self.values)}
        blank, yes, no = ({_hashed(word, self.salt) for word in own} for own in ([""], YES, NO))
        if set(places) <= blank | yes | no:
            for words in yes, no:
                if len(known := words & places.keys()) == 1:
                    places |= dict.fromkeys(words, places[known.pop()])
        keys = (_hashed(category_of(cell), self.salt) for cell in distinct)
        codes = np.array([places.get(key, n_values) for key in keys])[codes]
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
        sample = values[:: len(values) // 2000 + 1]
        width = int(np.median([len(cell) for cell in sample if is_column(cell)] or [0]))
        column = cls(name, width, f"vector of {width:,} numbers", [0.0], 1.0)
        if is_alone:
            return column
        try:
            rows = column.transform(sample, Job()).astype(float)
        except FastalError:
            return column  # transform will name the row by its place in the whole table
        scale = float(np.sqrt(rows.var(axis=0).sum())) or 1.0
        return cls(name, width, column.description, rows.mean(axis=0).tolist(), scale)

    def transform(self, values: np.ndarray, job: Job) -> np.ndarray:
        rows = np.full((len(values), self.n_features), np.nan, np.float32)
        with np.errstate(over="ignore"):
            for row, cell in zip(rows, values, strict=True):
                with suppress(TypeError, ValueError):
                    row[:] = cell if is_column(cell) and len(cell) == len(row) else np.nan
        if (bad := np.flatnonzero(~np.isfinite(rows).all(axis=1))).size:
            raise FastalError(
                f"row {job.first_row + bad[0]} of column {self.name!r} is not a vector of "
                f"{self.n_features:,} finite numbers"
            )
        return (rows - np.array(self.mean, np.float32)) / np.float32(self.scale)
