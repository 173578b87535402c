import mpmath
import pytest

from asymptotics.numerics.precision import precision


@pytest.fixture(autouse=True)
def digits():
    with precision(192), mpmath.workdps(50):
        yield
