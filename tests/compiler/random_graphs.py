"""Random float64 graphs. Each move makes one op out of a tensor, and some are there for a pass to find."""

from hypothesis import strategies as st

from tvmops import prims
from tvmops._errors import SourceLine
from tvmops.ir import dtypes
from tvmops.ir.graph import Graph, Origin, as_origin
from tvmops.library.composites import attention, convolution, norms, pooling, softmax
from tvmops.prims import Window


class Moves:
    """Every tensor has two axes or more, each of at least 2 elements."""

    def __init__(self, draw):
        self.draw, self.inputs, self.writes = draw, [], {}
        self.pool = [self.input(draw(st.lists(st.integers(2, 4), min_size=2, max_size=3)))]

    def input(self, shape, dtype=dtypes.float64):
        self.inputs.append(prims.placeholder(tuple(shape), dtype))
        return self.inputs[-1]

    def pick(self, *choices):
        return self.draw(st.sampled_from(choices))

    def axis(self, x):
        return self.pick(*range(x.ndim))

    def beside(self, x):
        """Something that broadcasts to `x`."""
        if self.pick(False, True):
            return self.input([self.pick(extent, 1) for extent in x.shape])
        return self.pick(*(node for node in self.pool if node.shape == x.shape), prims.constant(0.5, x.dtype))

    def pointwise(self, x):
        return prims.tanh(self.pick(prims.add, prims.sub, prims.mul, prims.maximum)(x, self.beside(x)))

    def view(self, x):
        axis = self.axis(x)
        flipped = prims.slice_axis(x, axis, range(x.shape[axis])[::-1])
        return self.pick(prims.reshape(flipped, x.shape[::-1]), prims.transpose(x, range(x.ndim)[::-1]))

    def reduction(self, x):
        return x - self.pick(prims.reduce_sum, prims.reduce_max)(x, [self.axis(x)]) * 0.25

    def assignment(self, x):
        self.writes[self.input(x.shape)] = value = prims.cos(x)
        return value * 2

    def marker(self, x):
        custom = prims.custom_gradient(x, [prims.sin(x)], lambda cotangent, _: [cotangent])
        return self.pick(prims.stop_gradient(x), prims.alias(x), custom) + 1

    def duplicate(self, x):
        """The third differs only in the sign of a zero."""
        first, second, third = (prims.copysign(x, zero) for zero in (0.0, 0.0, -0.0))
        return first * second + third

    def spelled_softmax(self, x):
        axis = self.axis(x)
        shifted = x - prims.reduce_max(x, [axis]) if self.pick(True, False) else x
        total = prims.reduce_sum(weights := prims.exp(shifted), [axis])
        return self.pick(weights / total, (1 / total) * weights, shifted - prims.log(total))

    def spelled_norm(self, x):
        axes = {self.axis(x), self.axis(x)}

        def mean(terms):
            total = prims.reduce_sum(terms, axes)
            return self.pick(total / (x.size // total.size), total * (total.size / x.size))

        x = x - mean(x) if self.pick(True, False) else x
        square = mean(self.pick(x * x, prims.power(x, 2))) + self.pick(0.01, 0.5)
        return self.pick(x / prims.sqrt(square), x * (1 / prims.sqrt(square)), prims.power(square, -0.5) * x)

    def _keys_values_masks(self, x):
        length, batch = self.pick(2, 3), self.pick(x.shape[:-2], ())
        roles = self.draw(st.lists(st.sampled_from([attention.ADD, attention.HIDE, attention.KEEP]), max_size=2))
        kinds = (dtypes.float64 if role == attention.ADD else dtypes.bool_ for role in roles)
        masks = [(role, self.input((x.shape[-2], length), kind)) for role, kind in zip(roles, kinds)]
        return self.input((*batch, length, x.shape[-1])), self.input((*batch, length, 2)), masks

    def spelled_attention(self, x):
        key, value, masks = self._keys_values_masks(x)
        scores = prims.matmul(x, key, transpose_b=True)
        scores = attention.masked(self.pick(scores, scores * 0.3, scores / 3), masks, hidden=-30)
        return prims.matmul(softmax.softmax(scores, [x.ndim - 1]), value)

    def _heads(self, x):
        """Operands that are large enough for a nested contraction."""
        query = self.input((2, self.pick(8, 9), 4)) + prims.reshape(prims.reduce_max(x, range(x.ndim)), ())
        batch, length = self.pick((2,), (), (3, 1)), self.pick(4, 5)
        roles = self.draw(st.lists(st.sampled_from([attention.ADD, attention.HIDE, attention.KEEP]), max_size=2))
        shape = self.pick(query.shape[1], 1), length
        masks = [(role, self.input(shape) * 2 if role == attention.ADD else self.input(shape) > 0) for role in roles]
        return query, self.input((*self.pick((2,), ()), length, 4)), self.input((*batch, length, 5)), masks

    def _corner(self, y):
        return prims.strided_slice(y, [range(extent)[-3:] for extent in y.shape])

    def explicit_attention(self, x):
        query, key, value, masks = self._heads(x)
        if self.pick(False, True):
            return self._corner(attention.attention(query, key, value, 0.5, masks)[0])
        return self._corner(prims.add(*attention.attention_and_log_totals(query, key, value, 0.5, masks)))

    def _mixed(self, x):
        query, key, value, masks = self._heads(x)
        scores = attention.masked(prims.tanh(prims.matmul(query, key, transpose_b=True)), masks, hidden=-30)
        weights = softmax.softmax(scores, [2])
        return prims.matmul(self.pick(weights, weights * scores, weights * self.input(weights.shape)), value)

    def mixed_by_computed_weights(self, x):
        return self._corner(self._mixed(x))

    def heads_side_by_side(self, x):
        y = self._mixed(x)
        return self._corner(prims.transpose(y, (*range(y.ndim - 1)[::-1], y.ndim - 1)))

    def composite(self, x):
        axes, (key, value, masks) = [self.axis(x)], self._keys_values_masks(x)
        line = prims.reshape(prims.broadcast(x, (2, *x.shape)), (1, 2, x.size))
        window, groups = [Window(2, self.pick(1, 2), self.pick(1, 2))], self.pick(1, 2)
        weight, padding = self.input((2, 2 // groups, 2)), [(1, self.pick(0, 1))]
        return self.pick(
            softmax.softmax(x, axes),
            softmax.log_softmax(x, axes, keeps_tiny=self.pick(False, True)),
            norms.standardized(x, axes, 0.1).values,
            x + norms.biased_variance(x, axes),
            norms.over_root_mean_square(x, axes, 0.1)[0],
            attention.attention(x, key, value, 0.5, masks)[0],
            *(
                prims.reshape(made, made.shape[1:])
                for made in (
                    convolution.convolve(line, weight, convolution.Geometry(window, padding, groups)),
                    pooling.Pool(line.shape, window, padding).max(line),
                )
            ),
        )

    def overlapping_composites(self, x):
        """Their decompositions start alike."""
        axes = [self.axis(x)]
        return softmax.softmax(x, axes) * softmax.log_softmax(x, axes)

    def thin_contraction(self, x):
        dtype = self.pick(dtypes.float64, dtypes.float16)
        a, b = (self.input(x.shape, dtype) for _ in range(2))
        return x + prims.cast(prims.contract(a, b, self.pick([self.axis(x)], [])), x.dtype)

    def join(self, x):
        """Few pieces become one expression, and many become scatters, also through an inner join."""
        axis = self.axis(x)
        pieces = [x, *(self.input(x.shape) for _ in range(self.pick(1, 4, 8)))]
        joined = prims.concat(pieces, axis)
        joined = prims.concat([joined, -joined], self.axis(x)) if self.pick(False, True) else joined
        return prims.strided_slice(joined, [range(0, extent, max(extent // 3, 1)) for extent in joined.shape])

    def growing_join(self, x):
        """Each join holds the one before, as an operand or piece by piece."""
        axis, pieces, is_nested = self.axis(x), [x], self.pick(False, True)
        joined = x
        for _ in range(9):
            piece = prims.tanh(x + prims.reduce_sum(joined, [axis]))
            pieces.insert(self.pick(0, len(pieces)), piece)
            joined = prims.concat(self.pick([joined, piece], [piece, joined]) if is_nested else pieces, axis)
        return x + prims.reduce_max(joined, [axis])

    def complex_numbers(self, x):
        z, w = prims.make_complex(x, self.beside(x)), self.input(x.shape, dtypes.complex128)
        flipped = prims.slice_axis(w, 0, range(w.shape[0])[::-1])
        joined = prims.slice_axis(prims.concat([z, w], 0), 0, range(0, 2 * x.shape[0], 2))
        z = self.pick(z * w, z / w, prims.exp(z) - flipped, prims.sqrt(w), joined, z + prims.reduce_sum(w, [0]))
        self.writes[w] = z
        return prims.tanh(prims.real(z) + prims.imag(z))

    def loop_around_a_branch(self, x):
        """With work that each step repeats, a carried value that may go unused, and arms that are small or large."""
        other, (rows, *rest) = self.beside(x), x.shape

        def step(counter, first, second):
            def updated():
                row = prims.reshape(prims.reduce_max(second, [0]), rest)
                return [prims.with_row(first, prims.minimum(counter, rows - 1), row), second]

            arms = self.pick(updated, lambda: [second, first]), lambda: [prims.sin(first) * prims.cos(other), second]
            first, second = prims.branch(prims.reduce_sum(first, range(x.ndim)) > 0, *arms)
            return prims.reduce_max(first, range(x.ndim)) < self.pick(0.5, 100), first, prims.tanh(second + first)

        first, second = prims.loop(self.pick(0, 1, 5), [x, x * other], step, tests=True)
        return self.pick(first, second, first + second)

    def shared_result(self, x):
        target = self.input(x.shape)
        self.writes[target] = self.pick(x, target)
        return x


MOVES = [name for name in vars(Moves) if name[0] != "_" and name not in ("input", "pick", "axis", "beside")]


@st.composite
def graphs(draw, with_move):
    """A graph whose results need what `with_move` made."""
    moves, some = Moves(draw), st.lists(st.sampled_from(MOVES), max_size=2)
    for name in [*draw(some), with_move, *draw(some)]:
        with as_origin(Origin(name, SourceLine(__file__, 0))):
            moves.pool.append(getattr(moves, name)(moves.pick(*moves.pool[::-1])))
    return Graph(tuple(moves.inputs), tuple(moves.pool[1:]), tuple(moves.writes.items()))
