import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from fastal.pools.algebra import inner

KINDS = st.sampled_from([np.float32, np.float64, np.int8, bool])


@given(st.integers(0, 9), st.integers(0, 9), st.integers(1, 9), KINDS, KINDS, st.integers(0, 99))
def test_sparse_products_match_dense_ones(n_left, n_right, n_columns, left_kind, right_kind, seed):
    rng = np.random.default_rng(seed)
    left, right = (
        (rng.integers(-99, 99, (n, n_columns)) * (rng.random((n, n_columns)) < 0.4)).astype(kind)
        for n, kind in [(n_left, left_kind), (n_right, right_kind)]
    )
    found = inner(sparse.csr_array(left), sparse.csr_array(right))
    np.testing.assert_array_equal(found, left.astype(float) @ right.astype(float).T)
