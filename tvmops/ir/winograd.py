"""Winograd's F(4, 3): four results of three taps from six products, by evaluating polynomials at six points.

The points are 0, ±NEAR, ±FAR and infinity. These two lose about half as much to rounding as the usual 1 and 2.
"""

from __future__ import annotations

import math

TAPS, RESULTS, POINTS = 3, 4, 6
PLANES = POINTS * POINTS
NEAR, FAR = 0.625, 1.5
_FINITE = (0.0, NEAR, -NEAR, FAR, -FAR)


def tap_factors(tap: int) -> list[float]:
    """What one tap adds to the transformed weight at each point."""
    spreads = (math.prod(point - other for other in _FINITE if other != point) for point in _FINITE)
    return [*(point**tap / spread for point, spread in zip(_FINITE, spreads)), float(tap == TAPS - 1)]
