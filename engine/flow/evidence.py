"""All that is known of the motion under the matte in one pair of frames."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cleanplate.engine.flow.inertia import Carried
from cleanplate.engine.flow.measure import Measured


class Evidence(NamedTuple):
    pairs: list[Measured]  # consecutive ones
    own: int  # which of them it is about
    analytic: Measured  # that one, with its parallax completed by inertia
    under: tuple[Carried, Carried]  # for each direction
    grey: Callable[[int], np.ndarray]  # reads the proxy of the pair's frame 0 or 1, which only IGFC needs
