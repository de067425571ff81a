"""Holds the package to what was released.

`released.txt` has one promise a line. A line that no longer holds is a break, and anything may be
added. At a release, run this file as a script to add all that is public then.
"""

import importlib
import inspect
import pathlib
import re

import pytest

PROMISES = pathlib.Path(__file__).with_name("released.txt")
MODULES = ["oxtorus", *(f"oxtorus.{name}" for name in ("dask", "kem", "ml", "rlwe", "seal"))]

# The other classes come only from our own calls, so their constructors may change.
CONSTRUCTED = "Approximation Codec Evaluator Function Kem Matrix Reader Writer".split()

OPERATORS = """
    add and call enter eq exit floordiv ge getitem gt invert iter le len lshift lt matmul mod mul ne
    neg or pow radd rand rmatmul rmul ror rshift rsub rxor setitem sub truediv xor
""".split()


def of_parameters(path, function):
    """An optional parameter may be added at the end, but no required one."""
    parameters = [it for it in inspect.signature(function).parameters.values() if it.name != "self"]
    required = []
    for place, it in enumerate(parameters):
        if it.kind in (it.VAR_POSITIONAL, it.VAR_KEYWORD):
            yield f"{path} takes any {it.kind.description}"
            continue
        keyword = "" if it.kind is it.POSITIONAL_ONLY else f" {it.name}"
        position = "" if it.kind is it.KEYWORD_ONLY else f" at {place}"
        if it.default is it.empty:
            required.append(f"{keyword}{position}")
        else:
            yield f"{path} takes{keyword}{position}, by default {it.default!r}"
    yield f"{path} needs{','.join(required) or ' nothing'}"


def of_class(path, kind):
    if issubclass(kind, BaseException):
        yield from (f"{path} is a {base.__name__}" for base in kind.__mro__[1:-2])
        return
    if kind.__name__ in CONSTRUCTED:
        yield from of_parameters(f"{path}()", kind.__init__)
    for base in kind.__mro__:
        if base.__module__.startswith("oxtorus"):
            attributes = re.findall(r"\bself\.([a-z]\w*)", inspect.getsource(base))
            public = [*attributes, *inspect.get_annotations(base), *vars(base)]
            for name in (name for name in public if name[0] != "_"):
                yield from of_value(f"{path}.{name}", getattr(kind, name, None))
    for name in (f"__{operator}__" for operator in OPERATORS):
        method = getattr(kind, name, None) if name in dir(kind) else None
        # A private name is that of a method which only raises an error.
        if inspect.isfunction(method) and not re.match("_[a-z]", method.__name__):
            yield f"{path}.{name}"


def of_value(path, value):
    yield path
    if inspect.isclass(value):
        yield from of_class(path, value)
    elif inspect.isfunction(value) or inspect.ismethod(value):
        yield from of_parameters(f"{path}()", value)


def public_today():
    modules = map(importlib.import_module, MODULES)
    values = {f"{it.__name__}.{name}": getattr(it, name) for it in modules for name in it.__all__}
    return {line for path, value in values.items() for line in of_value(path, value)}


def test_all_that_was_released_holds():
    assert set(PROMISES.read_text().splitlines()) - public_today() == set()


@pytest.mark.parametrize(
    ("changed", "breaks"),
    [
        (lambda x, axis=0, *, keep=False, more=1: None, False),
        (lambda y, axis=0, *, keep=False: None, True),
        (lambda x, axis=1, *, keep=False: None, True),
        (lambda x, *, axis=0, keep=False: None, True),
        (lambda x, axis=0, *, keep=False, more: None, True),
    ],
)
def test_a_change_that_breaks_a_caller_breaks_a_promise(changed, breaks):
    promises = set(of_value("f", lambda x, axis=0, *, keep=False: None))
    assert bool(promises - set(of_value("f", changed))) == breaks


if __name__ == "__main__":
    lines = {*PROMISES.read_text().splitlines(), *public_today()}
    PROMISES.write_text("".join(f"{line}\n" for line in sorted(lines)))
