"""All that is known of the motion under the matte in one pair of frames."""

from typing import NamedTuple

import numpy as np

from cleanplate.engine.flow.inertia import Carried
from cleanplate.engine.flow.measure import Measured


class Evidence(NamedTuple):
    pairs: list[Measured]  # consecutive ones
    own: int  # which of them it is about
    analytic: Measured  # that one, with its parallax completed by inertia
    under: tuple[Carried, Carried]  # for each direction
    greys: list[np.ndarray]  # the two frames' proxies
