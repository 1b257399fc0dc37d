"""Random NumPy functions with loops, branches, exits, slices that follow counters, and arrays that change hands."""

import random

ARRAYS, FLOATS, INTS = ("a", "b", "c", "d"), ("s", "t"), ("k", "m")
SIZE = 11


class Writer:
    def __init__(self, seed):
        self.random, self.lines, self.counters, self.depth, self.made = random.Random(seed), [], [], 1, 0

    def pick(self, *options):
        option = self.random.choice(options)
        return option() if callable(option) else option

    def array(self):
        return self.pick(*ARRAYS)

    def integer(self):
        name = self.pick(*INTS, *self.counters, *self.counters, "n")
        return self.pick(
            name, name, f"({name} + {self.random.randint(-4, 4)})", f"({name} * 3 // 2)", f"({SIZE} - {name})"
        )

    def index(self):
        return self.pick(f"{self.integer()} % {SIZE}", f"{self.integer()} % {SIZE}", f"-({self.integer()} % 5)", "2")

    def part(self):
        first, second = self.integer(), self.integer()
        return self.pick(
            f"{first}:", f":{first}", f"{first}:{second}", f"{first}::-1", f"{first}:{first} + 3", f":{first}:2"
        )

    def scalar(self):
        return self.pick(
            lambda: f"{self.array()}[{self.index()}]",
            lambda: f"{self.array()}[{self.index()}]",
            lambda: f"{self.array()}[{self.part()}].sum()",
            lambda: "{}[{part}] @ {}[{part}]".format(self.array(), self.array(), part=self.part()),
            lambda: f"table[{self.index()}, {self.part()}].sum()",
            lambda: f"max({self.scalar()}, {self.pick(*FLOATS)})",
            lambda: f"({self.scalar()} if {self.test()} else {self.pick(*FLOATS)})",
            lambda: self.pick(*FLOATS),
            lambda: f"np.float64({self.integer()})",
        )

    def test(self):
        return self.pick(
            lambda: f"{self.array()}[{self.index()}] > {self.random.randint(-2, 3)}",
            lambda: f"{self.integer()} % 3 == 1",
            lambda: f"{self.pick(*FLOATS)} < {self.random.randint(0, 4)}",
            lambda: f"{self.integer()} < {self.integer()}",
            lambda: f"({self.test()} {self.pick('and', 'or', 'and not')} {self.test()})",
        )

    def simple(self):
        """All values stay small whole numbers, so that no rounding can turn a branch."""
        x, y, z = self.random.sample(ARRAYS, 3)
        part, other = self.part(), self.array()
        return self.pick(
            lambda: f"{x}[{self.index()}] = ({self.scalar()}) % 7",
            lambda: f"{x}[{self.index()}] += 1",
            lambda: f"{x}[{part}] = ({other}[{part}] + {self.scalar()}) % 5",
            lambda: f"{x}[{part}] -= {other}[{part}][::-1] % 2",
            lambda: f"table[{self.index()}, {part}] = {x}[{part}] % 3",
            lambda: f"table[{part}, {part}] += np.outer({x}[{part}], {y}[{part}]) % 2",
            lambda: f"{x}[1:] = {other}[:-1]",
            lambda: f"{x} += 1",
            lambda: f"{x} = ({other} + {y}) % 7",
            lambda: f"{x} = ({other} * 2 + {self.scalar()}) % 7",
            lambda: self.pick(f"{x} = {y}", f"{x} = {y}.copy()", f"{x} = table[{self.index()}]", f"{x} = {y}[::-1]"),
            lambda: self.pick(f"{x}, {y} = {y}, {x}", f"{x}, {y}, {z} = {y}, {z}, {x}"),
            lambda: f"{self.pick(*FLOATS)} = ({self.pick(*FLOATS)} + {self.scalar()}) % 11",
            lambda: f"{self.pick(*INTS)} = ({self.integer()} + int({x}[{self.index()}])) % 13",
        )

    def add(self, line):
        self.lines.append("    " * self.depth + line)

    def block(self, first=(), counter=None):
        self.depth += 1
        self.counters += [counter] * bool(counter)
        for line in first:
            self.add(line)
        for _ in range(self.random.randint(1, 3)):
            self.statement()
        self.counters = self.counters[: len(self.counters) - bool(counter)]
        self.depth -= 1

    def statement(self):
        kind = self.random.random() + 0.15 * (self.depth - 1)
        if kind < 0.3 and len(self.counters) < 2:
            self.loop()
        elif kind < 0.55:
            self.add(f"if {self.test()}:")
            self.block()
            if self.random.random() < 0.5:
                self.add("else:")
                self.block()
        elif kind < 0.65:
            self.add(f"if {self.test()}:")
            self.add("    " + self.pick(RETURN, *("break", "continue") * 2 * bool(self.counters)))
        else:
            self.add(self.simple())

    def loop(self):
        self.made += 1
        name = f"i{self.made}"
        if self.random.random() < 0.3:
            self.add(f"{name} = 0")
            self.add(f"while {name} < 10 and {self.test()}:")
            self.block([f"{name} += 1"], name)
        else:
            self.add(f"for {name} in range({self.pick('9', '10', '3', 'n', '12, 0, -1', self.integer)}):")
            self.block(counter=name)


RETURN = "return a.copy(), b.copy(), c.copy(), d.copy(), s, t, k, m"


def source(seed):
    writer = Writer(seed)
    writer.add("c, d, s, t, k, m = a + 1, b * 2, a[0], b[1], 1, 4")
    writer.loop()
    for _ in range(writer.random.randint(0, 3)):
        writer.statement()
    writer.add(RETURN)
    return "\n".join(["import numpy as np", "def f(a, b, table, n):", *writer.lines, ""])
