"""Reads a `dot` kernel whose right operand was packed into panels ahead of time."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ...ir.kernel import Kernel
from ..analysis import count
from ..contraction import dot_of


class PanelForm(NamedTuple):
    """The kept axes are the rows, then the groups, then the columns. Each group has its own panels."""

    load: int  # of the left operand, which is zero where a condition of this load fails
    right: int  # the right operand: some function of `panel` alone
    panel: int
    rows: tuple[int, ...]
    groups: tuple[int, ...]
    columns: tuple[int, ...]
    width: int

    @classmethod
    def of(cls, kernel: Kernel) -> PanelForm | None:
        """It goes by no number, so it reads a generic kernel too."""
        dots = kernel.find("dot")
        if not dots or not kernel.reduced:
            return None
        left, right = kernel.body[dots[0]].args
        right = kernel.body[right].args[0] if kernel.body[right].op == "winograd" else right
        panels = [ref for ref in kernel.needed([right]) if kernel.body[ref].op == "panel"]
        if (load := bordered_load(kernel, left)) is None or len(panels) != 1:
            return None
        columns = tuple(axis for axis in kernel.kept if axis not in kernel.axes_of[left])
        rows = tuple(axis for axis in kernel.kept if axis not in kernel.axes_of[right] and axis not in columns)
        groups = tuple(axis for axis in kernel.kept if axis not in rows + columns)
        return cls(load, right, panels[0], rows, groups, columns, kernel.body[panels[0]].attr)


def form_of(kernel: Kernel) -> PanelForm:
    """For a kernel that `fits_panels`."""
    form = PanelForm.of(kernel)
    assert form is not None
    return form


def bordered_load(kernel: Kernel, ref: int) -> int | None:
    """The load that gives a value, if that is the load itself, or zero wherever the load's conditions fail."""
    instr = kernel.body[ref]
    if instr.op != "select":
        return ref if instr.op == "load" and len(instr.args) == 1 else None
    condition, load, otherwise = instr.args
    if kernel.body[load].op != "load" or kernel.body[otherwise].op != "zero":
        return None
    tests = {
        each for each in kernel.needed([condition]) if kernel.body[each].op not in ("axis", "index", "digit", "and")
    }
    return load if tests == set(kernel.body[load].args[1:]) else None


def panel_index(kernel: Kernel, panel: int) -> int:
    return kernel.body[kernel.body[panel].args[0]].args[0]


def fits_panels(kernel: Kernel) -> bool:
    """Whether tiles can walk the panels as they lie, and read the left operand in runs along the last reduced axis."""
    form = PanelForm.of(kernel)
    if form is None or not form.columns or kernel.kept != form.rows + form.groups + form.columns:
        return False
    index, *conditions = kernel.body[form.load].args
    if any(kernel.axes_of[each].intersection((kernel.reduced[-1], *form.groups)) for each in conditions):
        return False
    if any((kernel.stride(index, axis) or -1) < 0 for axis in (kernel.reduced[-1], *form.groups)):
        return False
    others = kernel.needed([form.right], [form.panel])
    dot = kernel.body[dot_of(kernel)]
    is_converted = bool(dot.dtype.is_float or dot.attr) and not any(kernel.body[x].op == "load" for x in others)
    return is_converted and lies_in_order(kernel, form, form.panel, kernel.reduced)


def lies_in_order(kernel: Kernel, form: PanelForm, panel: int, depth: Sequence[int], planes: int = 1) -> bool:
    """Whether `panel` counts its groups, columns and `depth` as the loops do. Each panel has `planes` of that depth."""
    load = kernel.body[kernel.body[panel].args[0]]
    if load.op != "load" or len(load.args) > 1:
        return False
    index = load.args[0]
    digits = [kernel.body[term] for term in kernel.body[index].args if kernel.body[term].op == "digit"]
    column = digits[0].args[0] if digits else index
    group_size = -(-count(kernel, form.columns) // form.width) * planes * count(kernel, depth) * form.width

    def counts(index: int, axes: Sequence[int], unit: int) -> bool:
        strides = (unit * count(kernel, axes[place + 1 :]) for place in range(len(axes)))
        return not kernel.body[index].attr[1] and [kernel.stride(index, axis) for axis in axes] == [*strides]

    return (
        counts(column, form.columns, 1) and counts(index, depth, form.width) and counts(index, form.groups, group_size)
    )


def without_panel_count(kernel: Kernel) -> Kernel:
    """A digit's size is compiled in, and the number of panels should not be."""
    terms = {term for panel in kernel.find("panel") for term in kernel.body[panel_index(kernel, panel)].args}
    body = (
        instr._replace(attr=(instr.attr[0], 1 << 62))
        if ref in terms and instr.op == "digit" and instr.attr[0] > 1
        else instr
        for ref, instr in enumerate(kernel.body)
    )
    return replace(kernel, body=tuple(body))
