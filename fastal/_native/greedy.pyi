from numpy import ndarray

class Shortlist:
    def pick(
        self,
        tickets: ndarray,
        cut: int,
        slack: float,
        lowest: float,
        trusted: bool,
        picks: ndarray,
        scores: ndarray,
    ) -> int: ...

class Tall(Shortlist):
    def __init__(self, rows: ndarray, updates: ndarray, first: int, factor: ndarray) -> None: ...

class Wide(Shortlist):
    def __init__(
        self, rows: ndarray, updates: ndarray, first: int, partners: ndarray, root: float
    ) -> None: ...

class Covariance(Shortlist):
    def __init__(self, covariance: ndarray) -> None: ...
    def reduce(self, residuals: ndarray, n_given: int, picks: ndarray) -> None: ...

class Pairs(Shortlist):
    def __init__(self, rows: ndarray, weights: ndarray) -> None: ...
    def scores(self) -> ndarray: ...
