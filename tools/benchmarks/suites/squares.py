"""Square float32 matrix products beside NumPy's BLAS."""

from __future__ import annotations

from ..case import Case, Suite, normal

SUITE = Suite(
    "Square matrix products",
    [Case(f"matmul {n}x{n}", normal((n, n), (n, n)), lambda xp, a, b: a @ b) for n in (256, 512, 1024, 2048)],
    peers=["numpy"],
    mean_target=0.9,
    row_target=0.9,
    seconds=1,
    order=35,
)
