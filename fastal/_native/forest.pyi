from numpy import ndarray

N_RESPONSES: int

def grow(
    columns: ndarray,
    responses: ndarray,
    labels: ndarray,
    rows: ndarray,
    n_tried: int,
    seed: int,
    gains: ndarray,
) -> list[ndarray]: ...
def sum_leaves(
    rows: ndarray,
    roots: ndarray,
    feature: ndarray,
    threshold: ndarray,
    child: ndarray,
    label: ndarray,
    values: ndarray,
    votes: ndarray | None,
    sums: ndarray,
) -> None: ...
