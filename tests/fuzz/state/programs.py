"""Draws a Python program that keeps state around its tensor work, and what happens to that state between calls."""

import textwrap
from typing import NamedTuple

from hypothesis import strategies as st


class Topic(NamedTuple):
    """One kind of state. In each text, `#` stands for a number."""

    setup: str
    names: str  # the globals that it has
    places: tuple = ()  # each holds a number, and can be assigned to
    readings: tuple = ()
    changes: tuple = ()
    vectors: tuple = ()  # each holds a Tensor or an array, and can be assigned to


def topic(setup, names, **texts):
    return Topic(textwrap.dedent(setup), names, **{kind: tuple(text.split(" | ")) for kind, text in texts.items()})


TOPICS = [
    topic(
        "G, H = 1, 2.0",
        "G H",
        places="G | H | closed",
        readings="int(G == closed)",
        changes="G, closed = closed, G | globals()['G'] = #",
    ),
    topic(
        """
        class Base:
            scale = 1
            def __init__(self, a): self.a = a
            def total(self): return self.scale + self.a
        class Config(Base):
            @property
            def double(self): return self.a * 2
            @double.setter
            def double(self, value): self.a = value // 2
            def total(self): return super().total() + 1
        config, other = Config(1), Config(2)
        """,
        "config other Base Config",
        places="config.a | other.a | config.scale | Base.scale | Config.scale | config.double | type(other).scale",
        readings="config.total() | getattr(other, 'extra', 0) | int(config is other) | len(vars(config))"
        " | int(hasattr(config, 'extra')) | copy.copy(config).a | operator.attrgetter('a')(other)",
        changes="other = config | other = Config(#) | config, other = other, config | config.extra = #"
        " | del config.extra | del config.scale | del Config.scale | setattr(other, 'a', #)"
        " | operator.methodcaller('__init__', #)(config) | vars(config)['a'] = #",
    ),
    topic(
        "table, spare, key = {'a': 1, 'b': 2}, {'a': 0}, 'a'",
        "table spare key",
        places="table['a'] | table[key] | table['c'] | spare['a']",
        readings="len(table) | table.get('c', 0) | int('c' in table) | sum(table.values()) | int(bool(spare))"
        " | table.pop('c', 1) | table.setdefault('c', 2) | next(iter(table.values())) | {**spare, **table}['a']"
        " | sum([len(k) * v for k, v in table.items()])",
        changes="key = 'b' | key = 'a' | spare = table | spare = {'a': #} | del table['a'] | table.update(c=#)"
        " | operator.setitem(table, 'a', #) | spare.clear() | table |= spare | table = dict(table) | table.popitem()",
    ),
    topic(
        "items, rest = [1, 2, 0], [2]",
        "items rest",
        places="items[0] | items[-1] | items[2] | rest[0]",
        readings="len(items) | sum(items) | max(items) | sorted(items)[0] | items.pop() | items.count(1) | len(rest)"
        " | int(2 in items) | sum(items[1:]) | sum(a * b for a, b in zip(items, rest)) | (items + rest)[-2]",
        changes="items.append(#) | items.insert(0, #) | items.sort() | items.reverse() | rest = items | rest = [#]"
        " | items += rest[:1] | del items[0] | items[:2] = [#] | items = [1, 2, 0] | rest.extend([#, 1])"
        " | heapq.heappush(items, #) | items[0], rest[0] = rest[0], items[0]",
    ),
    topic(
        """
        class Slotted:
            __slots__ = ("a", "b")
        @dataclasses.dataclass
        class Point:
            a: int
            b: int = 2
        Pair = collections.namedtuple("Pair", "a b")
        slotted, point, pair, space = Slotted(), Point(1), Pair(1, 2), types.SimpleNamespace(a=1)
        slotted.a = 1
        """,
        "slotted point pair space",
        places="slotted.a | slotted.b | point.a | space.a",
        readings="pair.b | sum(pair) | int(point == Point(1)) | dataclasses.replace(point, b=0).a"
        " | sum(dataclasses.astuple(point)) | len(f'{point}')",
        changes="pair = Pair(#, 2) | pair = pair._replace(b=#) | point = Point(#) | del slotted.b | space = point"
        " | space = types.SimpleNamespace(a=#)",
    ),
    topic(
        """
        counts, tags, recent = collections.defaultdict(int), {1}, collections.deque([1], maxlen=2)
        order, seen = collections.OrderedDict(a=1, b=2), collections.Counter()
        """,
        "counts tags recent order seen",
        places="counts['a'] | counts['b'] | recent[0] | order['a'] | seen['a']",
        readings="len(counts) | len(tags) | int(2 in tags) | sum(recent) | [*order.values()][0] | recent.popleft()",
        changes="tags.add(#) | tags.discard(#) | recent.append(#) | recent.rotate() | order.move_to_end('a')"
        " | counts.clear() | seen.update('ab') | tags = {#} | order.move_to_end('b')",
    ),
    topic(
        "row = [1, 2]\ntree = {'left': row, 'right': [1, 2], 'both': (row, {'a': 1})}",
        "row tree",
        places="row[0] | tree['left'][0] | tree['right'][0] | tree['both'][0][1] | tree['both'][1]['a']",
        readings="sum(map(len, tree.values())) | int(tree['left'] == tree['right']) | copy.deepcopy(tree)['left'][0]",
        changes="tree['right'] = row | tree['left'] = [#, 2] | row = tree['right'] | row.append(#)"
        " | tree['left'] = tree['right'] = [1, #]",
    ),
    topic(
        """
        offset = 1
        def plus(n, k=1): return n + k + offset
        def minus(n, k=1): return n - k
        def counter():
            count = 0
            def step(n):
                nonlocal count
                count += 1
                return n + count % 2
            return step
        def numbers():
            yield offset
            yield helper(0)
        helper = plus
        """,
        "offset helper",
        places="offset",
        readings="helper(#) | sum(numbers()) | functools.reduce(plus, [1, 2]) | max(map(helper, (0, 1)))",
        changes="helper = minus | helper = plus | helper = counter() | helper = functools.partial(plus, k=#)"
        " | plus.__defaults__ = (#,) | helper = lambda n: n * offset",
    ),
    topic(
        "stream, source, grid = itertools.count(), random.Random(0), np.arange(3.0)",
        "stream source grid",
        readings="next(stream) | source.randint(0, 2) | float(grid[1]) | float(grid.sum()) | len(grid)",
        changes="stream = itertools.count(#) | source.seed(#) | grid[1] = # | grid = np.full(2, # + 0.0) | grid *= 2",
    ),
    topic(
        """
        layer = types.SimpleNamespace(state=vector(1))
        weight, log, cache = vector(2), [], {"k": vector(0)}
        """,
        "layer weight log cache",
        vectors="weight | layer.state | cache['k'] | log[-1] | cache['v']",
        readings="len(log) | int(weight is layer.state) | int(float(weight.sum()) > 2)",
        changes="log.append(weight) | log.clear() | layer.state = weight | weight = vector(#) | weight[0] = #"
        " | cache.pop('v', None) | log.append(x) | log.append(x + weight) | layer.state[1] = x[0]"
        " | operator.setitem(cache, 'k', x + 1) | operator.methodcaller('append', x + 1)(log)",
    ),
]

PROGRAM = """
import collections, copy, dataclasses, functools, heapq, itertools, operator, random, types
import numpy as np
{setup}
def make():
    closed = 1
{functions}
    return function, [{changes}], lambda: (closed, {names})
"""


class Program(NamedTuple):
    text: str  # it defines `make`, which gives the function, the changes, and a function that gives all state
    steps: list  # a number is a call with that vector and setting, and a 1-tuple holds the number of a change


class Drawer:
    def __init__(self, draw):
        self._draw = draw
        self._topics = [self.one_of(TOPICS) for _ in range(1 + self.below(2))]

    def below(self, limit):
        return self._draw(st.integers(0, limit - 1))

    def one_of(self, options):
        return options[self.below(len(options))]

    def text(self, kind, inner):
        """One of the topics' texts, or None if they have none of that kind."""
        options = [text for each in dict.fromkeys(self._topics) for text in getattr(each, kind)]
        text = self.one_of(options) if options else None
        return text.replace("#", inner()) if text and "#" in text else text

    def literal(self):
        return str(self.below(3))

    def number(self, depth=0):
        choice = self.below(8 if depth < 2 else 6)
        if choice == 7:
            return f"({self.number(depth + 1)} {self.one_of(['+', '-'])} {self.number(depth + 1)})"
        if choice == 6:
            return f"({self.number(depth + 1)} if {self.number(depth + 1)} % 2 else 1)"
        if choice == 5:
            return self.one_of(["n", "setting[0]", "1"])
        return self.text("places" if choice < 3 else "readings", self.literal) or self.text("readings", self.literal)

    def change(self, number):
        choice = self.below(5)
        if choice < 3 and (place := self.text("places", None)):
            return f"{place} = {number()}" if choice < 2 else f"{place} {self.one_of(['+=', '-='])} {number()}"
        if choice < 3 and (place := self.text("vectors", None)):
            return f"{place} = x + {number()}"
        return self.text("changes", number)

    def statement(self, depth=0):
        choice = self.below(12 if depth < 2 else 9)
        if choice < 3:
            return f"x = x * 2 + {(choice and self.text('vectors', None)) or self.number()}"
        if choice < 7:
            return self.change(self.literal if choice % 2 else self.number)
        if choice == 7:
            return self.one_of(["n = #", "setting[0] = #", "setting[0] += 1"]).replace("#", self.number())
        if choice == 8:
            return f"if {self.number()} == 2: {self.one_of(['raise LookupError', 'return x, None'])}"
        body = textwrap.indent(self.block(depth + 1), "    ")
        if choice == 9:
            return f"if {self.number()} > 1:\n{body}"
        if choice == 10:
            return f"for _ in range(int({self.number()}) % 3):\n{body}"
        return f"try:\n{body}\nexcept (LookupError, AttributeError):\n    x = x + 5"

    def block(self, depth=0):
        return "\n".join(self.statement(depth) for _ in range(1 + self.below(2 if depth else 4)))

    def program(self):
        topics = dict.fromkeys(self._topics)
        names = " ".join(each.names for each in topics).split()
        scope = f"global {', '.join(names)}\nnonlocal closed\nn = 0\n"
        bodies = {"function(x, setting)": f"{self.block()}\nreturn x * 2 + {self.number()}, n"}
        changes = [f"change_{number}" for number in range(1 + self.below(4))]
        bodies |= {f"{name}(x)": self.change(self.literal) for name in changes}
        functions = (f"def {head}:\n{textwrap.indent(scope + body, '    ')}" for head, body in bodies.items())
        text = PROGRAM.format(
            setup="\n".join(each.setup for each in topics),
            functions=textwrap.indent("\n".join(functions), "    "),
            changes=", ".join(changes),
            names=", ".join(names),
        )
        steps = [0, 0]
        for _ in range(1 + self.below(4)):
            steps += [(self.below(len(changes)),), self.below(3)]
        return Program(text, steps)
