"""Reads a contraction of narrow numbers as one of words, where its panels keep neighbours along the sum together."""

from __future__ import annotations

from dataclasses import replace

from ...ir import dtypes
from ...ir.kernel import Instr, Kernel
from ...ir.word_products import WORD_PRODUCTS
from ..analysis import accesses
from ..contraction import dot_of
from .matmul_dataflow import source_of
from .panel_form import fits_panels


def in_words(kernel: Kernel) -> Kernel | None:
    """The same kernel without its last axis, which runs within words. Only the `panels` schedule can run it."""
    dot, body, buffers = dot_of(kernel), list(kernel.body), list(kernel.buffers)
    left, panel = (source_of(kernel, ref) for ref in body[dot].args)
    product = WORD_PRODUCTS.get((body[left].dtype, body[panel].dtype, body[dot].dtype))
    if product is None or body[panel].op != "panel" or any(body[ref].op != "cast" for ref in body[dot].args):
        return None
    if [body[ref].args[0] for ref in body[dot].args] != [left, panel] or len(kernel.reduced) < 2:
        return None
    if kernel.loops[-1] != (product.group, True):
        return None
    right_word = dtypes.int16 if product.right.itemsize * product.group == 2 else product.sums
    for load, word in ((left, product.sums), (body[panel].args[0], right_word)):
        if (index := _word_index(kernel, load, product.group)) is None:
            return None
        body[body[load].args[0]], body[load] = index, body[load]._replace(dtype=word)
        buffers[body[load].attr] = word
    body[panel] = body[panel]._replace(dtype=right_word)
    body[dot] = Instr("dot", product.sums, (left, panel), product.name)
    words = replace(kernel, loops=kernel.loops[:-1], buffers=tuple(buffers), body=tuple(body)).pruned()
    return words if fits_panels(words) else None


def _word_index(kernel: Kernel, ref: int, group: int) -> Instr | None:
    """The index of a load, in words, if it reads whole ones and nothing else touches its buffer."""
    load, last = kernel.body[ref], len(kernel.loops) - 1
    if load.op != "load" or len(load.args) > 1 or kernel.stride(load.args[0], last) != 1:
        return None
    index = kernel.body[load.args[0]]
    terms = {term: weight for term, weight in zip(index.args, index.attr[0]) if last not in kernel.axes_of[term]}
    is_whole = not any(number % group for number in (*terms.values(), index.attr[1]))
    if not is_whole or sum(each.buffer == load.attr or each.at == load.args[0] for each in accesses(kernel)) > 1:
        return None
    weights = tuple(weight // group for weight in terms.values())
    return index._replace(args=tuple(terms), attr=(weights, index.attr[1] // group))
