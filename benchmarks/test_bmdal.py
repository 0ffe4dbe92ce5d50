"""`select` beside bmdal_reg's MaxDet, which makes the same picks. Needs `pip install bmdal_reg`."""

import numpy as np
import pytest
from baseline import make_pool, seconds

import fastal

bmdal = pytest.importorskip("bmdal_reg.bmdal.selection")


@pytest.mark.benchmark(group="select: bmdal_reg")
@pytest.mark.parametrize(("n_rows", "n_picks"), [(100_000, 100), (100_000, 1000), (10**6, 100)])
def test_maxdet(compare, monkeypatch, n_rows, n_picks):
    monkeypatch.setattr(np, "Inf", np.inf, raising=False)  # NumPy 2 removed the name
    X = make_pool("gaussian", n_rows, 128)

    def features(rows):
        data = bmdal.TensorFeatureData(bmdal.torch.from_numpy(rows))
        return bmdal.Features(bmdal.IdentityFeatureMap(X.shape[1]), data)

    def maxdet(form, n):
        return form(features(X), features(X[:0]), noise_sigma=1.0, verbosity=0).select(n).numpy()

    # Its two forms suit few and many picks; the quicker one counts.
    forms = bmdal.MaxDetSelectionMethod, bmdal.MaxDetFeatureSpaceSelectionMethod
    picked = compare(
        lambda: fastal.select(X, n_picks),
        lambda _: min(seconds(maxdet, form, n_picks) for form in forms),
    )
    np.testing.assert_array_equal(picked.indices[:10], maxdet(forms[0], 10))
