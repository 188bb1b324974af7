"""Which cases of a test are repeats, to be left for `make test-full`."""

import pytest


def in_full(cases, *, but):
    """Parameters for `cases`, of which `make test` runs only those in `but`."""
    cases = list(cases)
    assert all(each in cases for each in but), "a renamed case would leave `make test` in silence"
    return [
        pytest.param(
            *(case if isinstance(case, tuple) else [case]),
            marks=() if case in but else pytest.mark.full,
        )
        for case in cases
    ]
