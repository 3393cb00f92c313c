"""Single-precision log and exp for kernels, right to a part in 10⁵ or better.

The C library's would be called for one value at a time. These have no call and no branch, so their loops vectorise.
"""

import numpy as np

from cleanplate.engine.core.kernel import Real, inlined

_ROOT_HALF = 0x3F3504F3  # the bits of √½, where a mantissa is made to start
_LN2 = np.float32(np.log(2))
_ODD = tuple(np.float32(2 / power) for power in (9, 7, 5, 3, 1))  # the series of 2·artanh
_TAYLOR = tuple(np.float32(1 / factorial) for factorial in (720, 120, 24, 6, 2, 1, 1))
_MOST = np.float32(87)


@inlined
def log(value: Real) -> np.float32:
    """Of a positive value. NaN and infinity pass."""
    bits = np.int32(np.float32(value).view(np.int32) - _ROOT_HALF)
    mantissa = np.int32((bits & 0x7FFFFF) + _ROOT_HALF).view(np.float32)
    ratio = (mantissa - np.float32(1)) / (mantissa + np.float32(1))
    square = ratio * ratio
    series = (((_ODD[0] * square + _ODD[1]) * square + _ODD[2]) * square + _ODD[3]) * square + _ODD[4]
    return ratio * series + np.float32(np.int32(bits >> 23)) * _LN2 if value < np.inf else np.float32(value)


@inlined
def exp(value: Real) -> np.float32:
    """It stops short of overflow, and of zero. NaN passes."""
    given = np.float32(value)
    held = given if abs(given) < _MOST else _MOST if given > 0 else -_MOST
    doublings = np.floor(held / _LN2 + np.float32(0.5))
    rest = held - doublings * _LN2
    series = ((_TAYLOR[0] * rest + _TAYLOR[1]) * rest + _TAYLOR[2]) * rest + _TAYLOR[3]
    series = ((series * rest + _TAYLOR[4]) * rest + _TAYLOR[5]) * rest + _TAYLOR[6]
    power = np.int32((np.int32(doublings) + 127) << 23).view(np.float32)
    return given if np.isnan(given) else series * power
