"""Shows what the compiler did and what it cost. The work is in modules that are imported on first use."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .profiler import Profile
    from .programs import Net
    from .report import Report

__all__ = ["explain", "profile"]


def explain(net: Net, /, *args: Any, **kwargs: Any) -> Report:
    """Show which kernels a call becomes in graph mode, and why no more was fused. No Parameter or argument changes.

    Args:
        net: A Cell, a function or an ONNX session.
        *args: Its arguments: Tensors, or ndarrays for NumPy code. Kernels run only if the function reads a value.
        **kwargs: Its keyword arguments. A session takes its inputs in order, by name, or as one feed.

    Returns:
        A report, which prints as text and shows as a picture in a notebook. Its `kernels` are in the order they run,
        and `save(path)` writes `.svg`, `.html`, `.json` or `.txt`.

    Example:
        >>> from tvmops import Tensor, explain, ops
        >>> report = explain(lambda x: ops.exp(x * 2), Tensor([1.0, 2.0]))
        >>> [kernel.ops for kernel in report.kernels]
        [['Mul', 'exp']]
    """
    from .programs import segments_of
    from .report import Report

    return Report(segments_of(net, args, kwargs))


def profile() -> Profile:
    """Time every kernel that runs within `with tvmops.profile() as p:`. Then print `p`, or call `p.save(path)`."""
    from .profiler import Profile

    return Profile()
