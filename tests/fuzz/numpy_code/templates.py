"""The statements that programs are made of. `{a|b}` is a choice, and `$name` is drawn by that method of `Blanks`."""

import enum
from typing import NamedTuple

import numpy as np

from tests.numpy_values import EXACT_IF_REAL, EXACT_UFUNCS
from tvmops.numpy_code.ufunc_table import UFUNCS


class Kind(enum.Enum):
    """What is promised of a statement's floats. Only results that are the same to the bit feed later statements."""

    VIEW = "the same bits, and the same memory"
    WRITE = "the same bits, written to an array"
    EXACT = "the same bits"
    EXACT_IF_REAL = "the same bits, though complex numbers are only close"
    EQUAL = "equal, but for the sign of zero; the size may depend on the data"
    CLOSE = "close at the size of the result"
    LINEAR = "close at the size of the operands"
    QUADRATIC = "close at the square of that"


class Template(NamedTuple):
    text: str
    kind: Kind


_REDUCING = "{|, $axes|, $axes, keepdims=$bool}"
_MASKED = "{|, where=$mask}"
_TEXTS = {
    Kind.VIEW: """
        $t[$key]
        $x[{()|...|None}]
        $t[$position]
        $x.{T|mT|real|imag}
        np.{real|imag|matrix_transpose|transpose|flipud|fliplr|squeeze|flip}($x)
        np.{atleast_1d|atleast_2d|atleast_3d|asarray|asanyarray|ascontiguousarray}($x)
        {np.reshape($x, |$x.reshape(}$shape{|, order='F'})
        {np.ravel($x, |$x.ravel(|$x.flatten(}{'C'|'C'|'F'})
        np.{squeeze|expand_dims|flip}($x, $axes)
        {np.transpose($x, |$x.transpose(}$order)
        np.{swapaxes|moveaxis|rollaxis}($t, $axis, $axis)
        np.rot90($u, $k{|, ($axis, $axis)})
        np.broadcast_to($x, {(2, *$it.shape)|$it.shape|(3, 5)})
        np.broadcast_arrays($x, $y)[{0|1}].copy()
        np.diagonal($u, $k{|, $axis, $axis})
        np.diag({$v|$m|$x}, $k)
        np.lib.stride_tricks.sliding_window_view($t, {1|2|3}, $axis)
        np.{split|array_split}($t, {1|2|3|[1]|[2, 1]|[-1, 9]}, $axis)[{0|-1}]
        np.{vsplit|hsplit|dsplit}($t, {1|3|[1, 2]})[{0|-1}]
        np.unstack($t, axis=$axis)[{0|-1}]
        np.einsum('{ij->ji|ij|...j->j...}', $m)
        np.einsum('ii->i', $s)
        $x.{conj|conjugate|copy|squeeze}()
        {$x.astype(|np.astype($x, }{$dtype|$it.dtype}, copy=$bool)
    """,
    Kind.WRITE: """
        $w[$key] = $z
        $w[$key] {+|-}= $z
        $w[$fancy] = $z
        $w[$fancy] += $z
        $w[...] = $z
        for k in range(len($w)): $it[k] {|+|-}= $it[{k - 1|k // 2|-1}]
        for k in range({3|11}): $w[...] = {$it[::-1]|np.roll($it, 1)} if $it.any() and k % 3 else $z
        $w[$position] = $number
        $w {+|-}= $z
        $w $bitwise= $z
        $w[{1:|:-1|::-1}] {|+|-}= $it[{1:|:-1|::-1}]
        $w {+|-}= $it{[::-1]|[0]|.T|[..., :1]}
        $w[$mask] = $number
        k = $w > 1; $it[k] {|+|-}= $same[k]
        k = $w != 0; $it[k] = $it[k][::-1]
        $w[0], $it[-1] = $it[-1], $it[0]
        $w.fill($number)
        $w.flat[{::2|1:4|0|[0, -1]}] = {$number|$fresh}
        $w.{real|imag} = $z
        $w.shape = $shape
        np.{add|subtract|equal|bitwise_xor}($w, $z, out={$it|$it[::-1]|$same}{|, casting='unsafe'})
        np.{negative($w|add($w.copy(), $y.copy(), where=$mask|equal($w.copy(), 1, where=$mask}, out=$it[::-1])
        np.{any|sum}($w != 0, 0, out=$it[0, ...])
        np.{take($w, $index, $axis|cumsum($w != 0, 0|concatenate([$w[1:].copy(), $it[:1].copy()], 0}, out=$it)
        np.{add|subtract}.at($w, {$position|[0, -1]}, $z)
        np.copyto($w, $z{|, 'unsafe'}$where)
        np.putmask($w, $mask, {$number|$fresh})
        np.put_along_axis($w, $indices, $number, $chosen_axis)
        np.fill_diagonal($w, {$number|$fresh})
        np.nan_to_num($w, copy=False)
    """,
    Kind.EXACT: """
        $t[$fancy]
        $x {+|-|==|!=|<|>=} $z
        $number {+|-|==|<=|>} $x
        $x $bitwise $z
        {-|+|~}$x
        np.$exact
        np.{add|subtract|less}.outer($x, $v)
        np.add($x, $z, dtype=$dtype{|, casting='unsafe'})
        $x.astype($dtype{|, casting='same_kind'})
        np.{copy|array}($x)
        np.array([$x, $same]{|, $dtype})
        np.array([$v[0], $number])
        np.{zeros_like|ones_like}($x{|, $dtype|, shape=(2, 3)})
        np.empty_like($x{|, $dtype})[..., None][..., :0]
        np.full_like($x, $z{|, $dtype})
        np.full($x.shape, $z{|, $dtype})
        c = np.{ndarray|empty|zeros|ones}($x.shape, $dtype); c[...] = $it; c
        np.where($x, $z, $z)
        np.select([$x > 0, $mask], [$z, $z]{|, $number})
        np.piecewise($x, [$mask], [{np.logical_not|3}{|, 1|, np.isfinite}])
        np.{isreal|iscomplex|isposinf|isneginf|fix}($x)
        np.nan_to_num($x{|, nan=2, posinf=3, neginf=-4})
        np.{concatenate|stack}([$x, $same], {$axis|0|-1}{|, dtype=$dtype})
        np.concatenate([$x, $y], None)
        np.{hstack|vstack|dstack|column_stack}([$x, $same])
        np.append($x, {$z|$same, $axis})
        np.block({[$x, $same]|[[$x], [$same]]|[$v, $number]})
        np.{r_|c_}[$x, {$same|$number}]
        np.insert($t, {0|-1|[0, 1]|slice(1, 3)}, {$number|$v}{|, $axis})
        np.delete($t, {0|-1|[0, 1]|slice(None, None, 2)}{|, $axis})
        np.resize($x, {0|4|(2, 7)})
        np.roll($x, {$k|$k, $axis|(1, -4), (0, -1)})
        np.tile($x, {0|2|(2, 1)|(1, 2, 2)})
        np.repeat($x, {0|2|[2]|[1, 0, 2]}{|, $axis})
        np.pad($x, {1|(0, 2)|(4, 1)}{|, constant_values=$number|, 'edge'|, 'reflect'|, 'symmetric'|, 'wrap'})
        np.meshgrid($v, $x, indexing={'xy'|'ij'}, sparse=$bool)
        np.{tril|triu|diagflat}($x, $k)
        np.{triu_indices_from|tril_indices_from}($m, $k)
        np.diag_indices_from({$s|$x})
        np.take($t, $index, $chosen_axis{|, mode='wrap'|, mode='clip'})
        np.take($x, {0|-1|[[0], [2]]|[]|40})
        np.take_along_axis($t, $indices, $chosen_axis)
        np.compress({[True]|[0, 1, 1]}, $x{|, $axis})
        np.unravel_index($t.size // 2 + 0 * $index, $it.shape)
        np.apply_along_axis({np.flip|np.diff|np.any}, $axis_of_t, $it)
        np.diff($t, {0|1|2}, $axis{|, prepend=$number|, append=$it})
        np.ediff1d($x)
        np.{any|all}($x<reducing><masked>)
        np.count_nonzero($x<reducing>)
        np.{argmax|argmin|nanargmax|nanargmin}($x{|, $axis|, $axis, keepdims=True|, keepdims=True})
        np.argsort($x, {$axis|None}, kind='stable')
        np.sort_complex($t)
        np.lexsort([$t, $same]{|, $axis})
        np.searchsorted(np.sort($v), $x, {'left'|'right'})
        np.digitize($x, {np.sort($v)|[-1, 0, 2]|[3, 1.5, 0]}, $bool)
        np.isin($x, {$v|[-1, 2]|$number}, invert=$bool)
        np.bool_(np.array_equal($x, {$it|$z}{|, equal_nan=True}))
        np.{shape|size|iscomplexobj|isrealobj}($x), np.result_type($it, $number)
    """,
    Kind.EXACT_IF_REAL: """
        $x {*|/|%} $z
        $number {*|/|%} $x
        abs($x)
        np.$exact_if_real
        np.{outer|kron}($x, {$v|$m})
        np.{round|around}($x{|, 1|, -1|, 2})
        np.isclose($x, $z{|, 0.5|, atol=1|, equal_nan=True})
        np.bool_(np.allclose($x, $z, 0.5, 2))
    """,
    Kind.EQUAL: """
        $x[$mask]
        $t[$leading_mask]
        k = $x != 1; ($it[k] {+|==} $same[k]){|.any()|.size}
        np.{nonzero|flatnonzero|argwhere|where}($x)
        np.extract($x, $same)
        np.compress($v, $t{|, $axis})
        $t[np.ix_($leading_mask)]
        np.repeat($t, $counts, 0)
        np.unique($x{|, True, True, True|, return_counts=True})
        np.bincount({$counts_of_v|$counts_of_v, minlength=7})
        np.sort($x{|, $axis|, None})
        c = $t.copy(); c.sort($axis); c
        np.partition($t, {0|1|-1}, 0).shape, np.partition($it, 0, 0)[0]
        np.take_along_axis($t, np.argpartition($it, -1, 0), 0)[-1]
        np.{max|amax|min|amin|nanmax|nanmin}($x<reducing>{|, initial=$number|, initial=1, where=$mask})
        $x.{max|min}({|$axes})
        np.ptp($x<reducing>)
        np.{maximum|minimum|fmax|fmin}($x, $z)
        np.{maximum|minimum|logical_or|logical_and}.reduce($x<reducing>)
        np.{maximum|minimum}.accumulate($x{|, $axis})
        c = $t.copy(); np.{maximum|minimum}.at(c, np.s_[$fancy], $z); c
        np.clip($x, {$z|None}, {$z|None})
    """,
    Kind.CLOSE: """
        np.$inexact
        $x {**|//} $z
        $number {**|//} $x
        divmod($x, $z)
        np.angle($x, $bool)
    """,
    Kind.LINEAR: """
        np.{sum|nansum|prod|nanprod}($x<reducing>{|, dtype=$dtype|, initial=2}<masked>)
        np.{add|multiply}.reduce($x<reducing>)
        np.{add|multiply}.accumulate($x{|, $axis})
        np.{cumsum|nancumsum|cumprod|nancumprod}($x{|, $axis}{|, dtype=$dtype})
        np.{mean|nanmean}($x<reducing>{|, dtype='f8'}<masked>)
        np.{std|nanstd}($x<reducing>{|, ddof=1}<masked>)
        $x.{sum|mean|std|cumsum}({|$axis})
        $x[$mask].{sum|mean|std|prod|all}()
        $t[$leading_mask].{sum|mean|any}(0)
        c = $t.copy(); np.{add|subtract|multiply}.at(c, np.s_[$fancy], $z); c
        np.average($x{|, $axes|, $axis, $counts_along + 1|, weights=$mask + 1}, returned=$bool)
        np.{median|nanmedian}($x<reducing>)
        np.quantile($x, {0|0.3|0.5|1.0|[0.25, 1]}<reducing>)
        np.percentile($x, {0|30|50|[25, 100]}<reducing>)
        np.linalg.norm($x, {None|None|0|1|3|-1|np.inf|-np.inf|'fro'}<reducing>)
        np.trace($u, $k{|, $axis, $axis}{|, dtype=$dtype})
        np.gradient($t{|, 0.5}{|, axis=$axis}{|, edge_order=2})
        np.gradient($t, np.cumsum($counts_along + 1), axis=$chosen_axis)
        np.interp($x, {[-1, 0, 2]|np.sort($triple)}, $triple{|, -7, 7})
        np.linspace($x, $z, {0|1|4}, $bool, $bool)
        np.bincount($counts_of_v, $same)
        np.histogram($x, {3|4, (-2, 2)|[-1, 0, 0.5, 3]}{|, density=True|, weights=$mask * 1.5|, weights=$mask + 1})
        np.sinc($x)
    """,
    Kind.QUADRATIC: """
        np.{var|nanvar}($x<reducing>{|, ddof=1}<masked>)
        $t @ $right
        np.{dot|matmul}($t, $right)
        np.{dot|inner|vdot|vecdot}($x, {$same|$z})
        np.{matvec($m, $row)|vecmat($v, $right)}
        np.tensordot($t, {$right, 1|$v, 0|$same, ($axis, $chosen_axis)})
        np.einsum({'ij,jk', $m, $right|'ij,ij->i', $m, $same|'ii', $s|'...i,...i', $t, $y|'i->', $v})
        np.linalg.multi_dot([$m, $it.T, $it])
        np.linalg.matrix_power($s, {0|1|2|3})
        np.cross($triple, {$triple|$m})
        np.{convolve|correlate}($v, $v, {'full'|'same'|'valid'})
        np.trapezoid($t{|, dx=0.5|, $same}, axis=$axis)
        np.polyval({$triple|[2, -1]}, $x)
        np.vander($v, {0|1|3}, $bool)
        np.logspace($x, 1, 3, base={2|0.5})
        np.cov($x{|, $same}, rowvar=$bool{|, ddof=0})
        np.corrcoef($x{|, $same}, rowvar=$bool)
    """,
}
TEMPLATES = [
    Template(line.strip().replace("<reducing>", _REDUCING).replace("<masked>", _MASKED), kind)
    for kind, text in _TEXTS.items()
    for line in text.strip().splitlines()
]

# SciPy's are left to the test of all ufuncs.
_POINTWISE = [each for name in UFUNCS if (each := getattr(np, name, None)) and not each.signature]
_PICKING = {np.maximum, np.minimum, np.fmax, np.fmin}
UFUNCS_BY_BLANK = {
    "exact": [each for each in _POINTWISE if each in EXACT_UFUNCS],
    "exact_if_real": [each for each in _POINTWISE if each in EXACT_IF_REAL],
    "inexact": [each for each in _POINTWISE if each not in EXACT_UFUNCS | EXACT_IF_REAL | _PICKING],
}
