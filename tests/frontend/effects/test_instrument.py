"""Code that reports what it does must still do the same. The standard library supplies the variety."""

import importlib.util
import types

import pytest

from tvmops.frontend.effects.instrument import instrumented

USES = {
    "textwrap": "fill('a well-known, long-winded sentence. ' * 3, 17, max_lines=4), dedent('  a\\n   b')",
    "difflib": "list(ndiff(['one\\n', 'two\\n'], ['ore\\n', 'two\\n', 'x\\n'])), get_close_matches('ape', ['apple'])",
    "fractions": "[repr(x) for x in (Fraction('1/3') ** 2 % 1, Fraction(3.14159).limit_denominator(99))]",
    "pprint": "pformat({n: [{1, 2}, ('x' * 30,) * n] for n in range(4)}, width=40)",
    "shlex": "split('a \"b c\" d\\\\ e # f', comments=True), join(['a b', ''])",
    "argparse": "(p := ArgumentParser('p')).add_argument('-x').dest, vars(p.parse_args(['-x3'])), p.format_help()",
    "contextlib": "[(s := ExitStack()).enter_context(suppress(KeyError)), s.__exit__(KeyError, KeyError(), None)]",
}


def private_copy(name):
    spec = importlib.util.find_spec(name)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def functions_of(module):
    members = [*vars(module).values()]
    members += [each for kind in members if isinstance(kind, type) for each in vars(kind).values()]
    members = {id(each): getattr(each, "__func__", each) for each in members}.values()
    return {each for each in members if type(each) is types.FunctionType and each.__globals__ is vars(module)}


@pytest.mark.parametrize("name", USES)
def test_results_are_unchanged(name):
    module = private_copy(name)
    expected = eval(USES[name], dict(vars(module)))
    functions = functions_of(module)
    for function in functions:
        code = instrumented(function.__code__)
        assert code is not None and code is not function.__code__
        function.__code__ = code
    assert len(functions) > 5 and eval(USES[name], dict(vars(module))) == expected
