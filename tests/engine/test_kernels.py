"""How the inner loops are compiled."""

import importlib
import pkgutil

import numba
import numpy as np
import pytest
from numba.core.dispatcher import Dispatcher

import cleanplate.engine
from cleanplate.engine.core import lanes
from cleanplate.engine.core.exponentials import exp, log
from cleanplate.engine.core.grid import all_centres
from cleanplate.engine.core.tiles import Tiles


def kernels():
    for module in pkgutil.walk_packages(cleanplate.engine.__path__, "cleanplate.engine."):
        yield from (
            each for each in vars(importlib.import_module(module.name)).values() if isinstance(each, Dispatcher)
        )


def test_no_kernel_calls_another():
    """The callee would be linked to one copy when it is compiled, and to another when it is loaded from the cache.
    Their last bits differ, so the first run after an install would not equal the next.
    """
    functions = {kernel.py_func for kernel in kernels()}
    assert len(functions) > 50
    calls = [
        (function.__module__, function.__name__, name)
        for function in functions
        for name in function.__code__.co_names
        if isinstance(function.__globals__.get(name), Dispatcher)
    ]
    assert not sorted(calls)


@pytest.mark.parametrize("steps", [255, 65535, None])
def test_tiles_give_back_every_value_exactly_and_are_small_if_they_can_be(steps):
    image, hidden = (
        np.random.default_rng(0).uniform(0.001, 1, (40, 50, 3)).astype(np.float32),
        np.eye(40, 50, dtype=bool),
    )
    image = np.rint(image * steps) / np.float32(steps) if steps else image
    tiles = Tiles.cut(image, hidden, np.ones((3, 4), bool)).without(hidden[::-1])
    image[hidden | hidden[::-1]] = np.nan
    assert tiles.data.itemsize == (2 if steps else 4)
    assert np.array_equal(tiles.sample(all_centres((40, 50), 1).reshape(-1, 2)), image.reshape(-1, 3), equal_nan=True)


def test_the_kernels_log_and_exp_are_numpys():
    @numba.njit
    def both(values):
        return np.array([log(abs(value)) for value in values]), np.array([exp(value) for value in values])

    values = np.float32([*np.geomspace(1e-30, 80, 999), *-np.geomspace(1e-3, 80, 99), np.nan])
    logs, exps = both(values)
    assert logs == pytest.approx(np.log(np.abs(values.astype(float))), rel=3e-7, abs=2e-7, nan_ok=True)
    assert exps == pytest.approx(np.exp(values.astype(float)), rel=1e-5, nan_ok=True)
    assert both(np.float32([np.inf]))[0] == np.inf


def test_lanes_do_numpys_arithmetic():
    @numba.njit
    def combined(values):
        result = lanes.load(values, 3) * lanes.load(values, 9) - 2 * lanes.load(values, 0) + lanes.filled(1)
        lanes.store(values, 1, result)
        return lanes.total(result)

    values = np.arange(20, dtype=np.float32)
    expected = values[3:11] * values[9:17] - 2 * values[:8] + 1
    assert combined(values) == expected.sum() and np.array_equal(values[1:9], expected)
