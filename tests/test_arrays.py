import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from emcomm_envs.arrays import row_ids


@given(st.integers(0, 999), st.integers(1, 70), st.sampled_from([1, 127, 2**20, 2**62]))
def test_row_ids_equal_numpys(seed, width, largest):
    random = np.random.default_rng(seed)
    rows = random.integers(-largest, largest, (20, width), endpoint=True)[
        random.integers(20, size=40)
    ]
    rows = rows.astype(np.min_scalar_type(-largest - 1))
    assert (row_ids(rows) == np.unique(rows, axis=0, return_inverse=True)[1]).all()
