"""A recorded function must give what NumPy gives for the same code."""

import itertools
import operator
import pickle

import numpy as np
import oxtorus as ox
import pytest
from oxtorus._types import type_of

RANDOM = np.random.default_rng(1)


def samples(dtype, shape, count):
    if dtype is bool:
        return RANDOM.random((count, *shape)) < 0.5
    info = np.iinfo(dtype)
    values = RANDOM.integers(info.min, info.max, (count, *shape), dtype, endpoint=True)
    corners = np.array([info.min, info.max, 0, 1, 2, 7, 8, -1 if info.min else 3], dtype)
    return np.where(RANDOM.random(values.shape) < 0.4, RANDOM.choice(corners, values.shape), values)


def assert_as_numpy(body, count=150, **arguments):
    """Each argument is a dtype and a shape."""
    types = {name: type_of(it)[shape] for name, (it, shape) in arguments.items()}
    function = ox.Function(body, types)
    values = {name: samples(*description, count) for name, description in arguments.items()}
    with np.errstate(all="ignore"):
        rows = [
            body(**{name: it[row].copy() for name, it in values.items()}) for row in range(count)
        ]
    found, expected = function.simulate(**values), np.array(rows)
    assert found.dtype == expected.dtype
    np.testing.assert_array_equal(found, expected, strict=True)


BINARY = "add sub mul floordiv mod and_ or_ xor lshift rshift lt le gt ge eq ne".split()


@pytest.mark.parametrize(
    "operation", [*(getattr(operator, it) for it in BINARY), np.minimum, np.maximum]
)
def test_operators_on_all_pairs_of_types(operation):
    for first, second in itertools.product([np.uint8, np.int8, np.int16, bool], repeat=2):
        if not (first is second is bool and operation in (operator.add, operator.sub)):
            assert_as_numpy(lambda a, b: operation(a, b), a=(first, ()), b=(second, ()))


@pytest.mark.parametrize("operation", [getattr(operator, it) for it in BINARY])
@pytest.mark.parametrize("constant", [0, 1, 3, 100, np.int64(-7), np.array([5, -2, 0, 70])])
def test_operators_with_public_values(operation, constant):
    for dtype in (np.uint8, np.int8, bool):
        assert_as_numpy(lambda a: operation(a, constant), 40, a=(dtype, ()))
        assert_as_numpy(lambda a: operation(constant, a), 40, a=(dtype, ()))


def test_bounds_hold_through_random_expressions():
    operations = [getattr(operator, it) for it in BINARY[:10]] + [np.minimum, np.maximum]
    unary = [operator.neg, operator.invert, abs, np.sign, np.square, operator.pos]
    for _ in range(120):
        steps = [
            (RANDOM.choice(operations), RANDOM.choice(unary), *RANDOM.integers(6, size=2))
            for _ in range(4)
        ]
        wide = RANDOM.choice([np.int8, np.int16, np.int32])

        def body(a, b, steps=steps, wide=wide):
            values = [
                a.astype(wide) >> 3,
                b.astype(wide) & 7,
                (a < b).astype(wide),
                wide(-3),
                wide(5),
                b,
            ]
            last = values[0]
            for operation, then, first, second in steps:
                last = values[second] = then(
                    operation(*(last, values[first])[:: 1 - second % 2 * 2])
                )
            return last

        assert_as_numpy(body, 60, a=(np.int8, ()), b=(np.uint8, ()))


def assigning(x, y):
    row = x[0]
    row[1:3] = y[:2].astype(np.int8)
    kept = x[[0, 0]]
    kept[0, 0] = 9
    x += kept
    x.T[2][0] -= 1
    return np.concatenate([x, kept, row[None]])


def masking(x, y):
    x[x < 0] = 5
    return x


def bubble_sort(x, y):
    for end in (3, 2, 1):
        for at in range(end):
            y[at], y[at + 1] = np.minimum(y[at], y[at + 1]), np.maximum(y[at], y[at + 1])
    return y


def storing(x, y):
    x[x[0, 0] >> 7] = x[1] + 1
    y[y[0] & 3] += 2
    return x + y


def through_secret_views(x, y):
    i, j = y[0] & 1, y[1] >> 6
    row = x[i]
    x[i][j] = 7
    x[1 - i, j] -= 1
    row += x[0]
    x[:, 3 - j] ^= x[:, 0]
    element = x[i, j]
    x[0] = [1, -2, 3, -4]
    return np.hstack([x.ravel(), row, element])


def scattering(x, y):
    x[y & 1, y >> 6] = x[0] + 1
    x[:, [y[0] & 3, 2]] += 1
    return x


def through_a_view_with_no_axes(x, y):
    first, copied = y[0, ...], y[1]
    first += 1
    copied += 1
    return y


WEIGHTS = np.array([[3, 0, -1], [0, 0, 0], [127, 0, 2], [-8, 0, 1]])

ON_ARRAYS = [
    assigning,
    masking,
    bubble_sort,
    storing,
    through_secret_views,
    scattering,
    through_a_view_with_no_axes,
    lambda x, y: x + y,
    lambda x, y: x[:, None, ::-2] * y[:3, None],
    lambda x, y: x[[1, 0], [3, 2]] - x[..., -1],
    lambda x, y: y[np.array([True, False, True, False])],
    lambda x, y: y[y[0] & 3],
    lambda x, y: y[x >> 5],
    lambda x, y: x[y[0] & 1, y[1] >> 6],
    lambda x, y: x[:, y >> 6],
    lambda x, y: x[y & 1, x[0] >> 6],
    lambda x, y: x[None, ::-1, y[0] & 3],
    lambda x, y: x.reshape(2, 2, 2)[1, :, y[:3] & 1],
    lambda x, y: x.reshape(2, 2, 2)[..., np.array([[1], [0]]), y[:3] & 1],
    lambda x, y: x.reshape(2, 2, 2)[:, y[0] & 1, ..., y[:3] & 1],
    lambda x, y: np.hstack([y, 1]) + 255,
    lambda x, y: y + [y[0], 1, 2, 255],  # noqa: RUF005
    lambda x, y: np.dot(y, 200),
    lambda x, y: x.sum() + y.astype(np.int8).sum(),
    lambda x, y: np.sum(x, axis=0, keepdims=True),
    lambda x, y: y.sum() * 3,
    lambda x, y: (x > 0).sum(1) + 300,
    lambda x, y: sum(y > 9),
    lambda x, y: (x[:, :2] >> 4).prod(1),
    lambda x, y: np.cumsum(x, axis=1),
    lambda x, y: x.max(0) - x[:, :3].min(),
    lambda x, y: x.argmax(1) + y.argmin(),
    lambda x, y: np.sort(x, axis=0),
    lambda x, y: np.sort(y),
    lambda x, y: (x & 1).all(1) ^ (y & 1).any(),
    lambda x, y: np.bitwise_xor.reduce(y[:3]),
    lambda x, y: np.count_nonzero(x, axis=1),
    lambda x, y: x @ WEIGHTS,
    lambda x, y: WEIGHTS.T @ y,
    lambda x, y: x @ y,
    lambda x, y: y @ y,
    lambda x, y: x.reshape(2, 2, 2) @ x.reshape(2, 2, 2),
    lambda x, y: np.where(x > 0, y, -1 * x),
    lambda x, y: np.where(y > 9, 1, -300),
    lambda x, y: np.clip(x, -3, 50),
    lambda x, y: y.clip(-3, 50) + y.clip(9, 300),
    lambda x, y: np.ravel(x.T + 1, "F"),
    lambda x, y: np.roll(np.tile(y, 2), 3),
    lambda x, y: np.stack([y, x[0]], axis=1),
    lambda x, y: np.concatenate([y[:0], y, np.array([7], np.uint8)]),
    lambda x, y: np.pad(x, 1, constant_values=4),
    lambda x, y: np.lib.stride_tricks.sliding_window_view(y, 2).sum(-1),
    lambda x, y: x[0] ** 3 + 2 ** (y & 7),
    lambda x, y: np.bitwise_count(x),
    lambda x, y: divmod(x[0], 7)[1],
    lambda x, y: np.logical_and(x, y) | np.logical_not(y),
]


@pytest.mark.parametrize("body", ON_ARRAYS)
def test_arrays(body):
    assert_as_numpy(body, 60, x=(np.int8, (2, 4)), y=(np.uint8, (4,)))


def test_any_width_is_as_python_s_integers():
    @ox.function
    def wide(a: ox.Int[100], b: ox.Uint[3]):
        return a * b - 2**90, a // 3, ox.isqrt(b), b + 6, ox.from_bits(b.bits[::-1])

    a = [-(2**95) - 5, 2**63, 7]
    product, third, root, wrapped, mirrored = wide(a, [7, 4, 1])
    assert product.tolist() == [x * y - 2**90 for x, y in zip(a, [7, 4, 1], strict=True)]
    assert third.tolist() == [x // 3 for x in a]
    assert [root.tolist(), wrapped.tolist(), mirrored.tolist()] == [[2, 2, 1], [5, 2, 7], [7, 1, 4]]


@pytest.mark.parametrize("operation", [getattr(operator, it) for it in BINARY[:8]])
@pytest.mark.parametrize("type", [ox.Int[1], ox.Int[3], ox.Uint[3]], ids=str)
def test_narrow_types_wrap_at_their_own_width(operation, type):
    a, b = np.mgrid[type.min : type.max + 1, type.min : type.max + 1]
    function = ox.Function(lambda a, b: operation(a, b), {"a": type, "b": type})
    with np.errstate(all="ignore"):
        expected = (operation(a, b) - type.min) % 2**type.width + type.min
    assert function.outputs == {"out": type}
    assert np.array_equal(function(a, b), expected)


def test_a_secret_index_past_the_ends_reads_zero_and_writes_nothing():
    @ox.function
    def access(i: ox.Int[4]):
        marks = ox.zeros(3, ox.Uint[2])
        marks[i] = 3
        return ox.array([10, 20, 30])[i], marks

    read, marks = access(np.arange(-8, 8))
    assert read.tolist() == [0] * 5 + [10, 20, 30] * 2 + [0] * 5
    assert marks.sum(1).tolist() == [0] * 5 + [3] * 6 + [0] * 5


def test_adding_at_a_secret_index_stores_once():
    def in_place(x, i):
        x[i] += 1
        return x

    def spelled_out(x, i):
        x[i] = x[i] + 1
        return x

    types = {"x": ox.Uint[3][4, 2], "i": ox.Uint[2]}
    assert ox.Function(in_place, types).cost() == ox.Function(spelled_out, types).cost()


def test_numpy_s_64_bits_cost_nothing():
    wide = ox.Function(lambda x: x.sum() // 3 > 4, {"x": ox.Bit[15]})
    narrow = ox.Function(lambda x: x.sum().astype(ox.Uint[4]) // 3 > 4, {"x": ox.Bit[15]})
    assert wide.outputs == {"out": ox.Bit}
    assert wide.cost().bootstraps == narrow.cost().bootstraps < 50


def test_functions_compose_and_return_annotations_never_wrap():
    @ox.function
    def count(x: ox.Bit[5]) -> ox.Uint[3]:
        """How many are set."""
        return x.sum()

    @ox.function
    def both(x: ox.Bit[2, 5]):
        return {"more": count(x[0]) > count(x[1]), "first": count(x[0])}

    assert both([[1, 1, 1, 0, 1], [0, 1, 0, 0, 0]]) == {"more": True, "first": 4}
    assert both.outputs["first"] == ox.Uint[3]
    assert repr(count) == "<function count(x: Bit[5]) -> Uint[3]>"
    restored = pickle.loads(pickle.dumps(count))
    assert (restored([1, 0, 1, 0, 0]), restored.__doc__) == (2, "How many are set.")
    with pytest.raises(ox.TraceError, match="found values from 0 to 8"):

        @ox.function
        def overflowing(x: ox.Bit[8]) -> ox.Uint[3]:
            return x.sum()


def test_each_member_of_a_tuple_has_its_own_annotation():
    def split(x: ox.Uint[8]) -> tuple[ox.Uint[4], ox.Uint[5]]:
        return x >> 4, x & 15

    assert list(ox.function(split).outputs.values()) == [ox.Uint[4], ox.Uint[5]]
    for annotation, message in [
        (tuple[ox.Uint[3], ...], "from 0 to 15"),
        (tuple[ox.Uint[4]], "with 1 results, and has 2"),
    ]:
        split.__annotations__["return"] = annotation
        with pytest.raises(ox.TraceError, match=message):
            ox.function(split)


def adding_into_numpy(a):
    total = np.zeros(2, int)
    total += a
    return total


def storing_into_numpy(a):
    np.zeros(2, int)[0] = a


@pytest.mark.parametrize(
    ("body", "error", "message"),
    [
        (lambda a: 1 if a > 3 else 0, ox.TraceError, r"ox\.where\(condition, a, b\)"),
        (lambda a: max(a, 3), ox.TraceError, r"ox\.maximum"),
        (lambda a: [1, 2][a], ox.TraceError, r"ox\.array\(table\)\[i\]"),
        (lambda a: np.arange(256)[a], ox.TraceError, r"ox\.array"),
        (lambda a: a.bits[a.bits], ox.TraceError, "secret length"),
        (lambda a: np.take(np.tile(a, 2), a), ox.TraceError, r"ox\.array\(x\)\[i\]"),
        (lambda a: np.add.reduce(a.bits, dtype=bool), ox.TraceError, "reduce with dtype"),
        (lambda a: np.tile(a, 2).__setitem__(..., [1, 256]), OverflowError, "do not fit"),
        (lambda a: np.stack([a, a], dtype=np.int16), ox.TraceError, "stack with dtype"),
        (lambda a: np.take(a.bits, [0], out=np.zeros(1, int)), ox.TraceError, "take with out"),
        (lambda a: np.ravel(a.bits, "K"), ox.TraceError, "no order in memory"),
        (lambda a: a + np.ma.masked_equal([1, 2], 2), ValueError, "masked"),
        (lambda a: ox.zeros(0, ox.Bit), ValueError, "empty array"),
        (lambda a: a / 2, ox.TraceError, "`//`"),
        (lambda a: a * 0.5, ox.TraceError, "float64"),
        (lambda a: (a > 1) + (a > 2), ox.TraceError, "bits do not add"),
        (lambda a: np.sin(a), ox.TraceError, r"numpy\.sin"),
        (lambda a: np.mean(a), ox.TraceError, r"numpy\.mean"),
        (lambda a: a + 256, OverflowError, r"256 does not fit Uint\[8\]"),
        (lambda a: a ** a.astype(ox.Int[8]), ValueError, "exponent"),
        (lambda a: a.bits + np.arange(3), ValueError, "broadcast"),
        (lambda a: ox.array([300], ox.Uint[8])[a], OverflowError, "do not fit"),
        (lambda a: None, ox.TraceError, "returns nothing"),
        (lambda a: (), ox.TraceError, "returns nothing"),
        (adding_into_numpy, ox.TraceError, r"ox\.zeros"),
        (storing_into_numpy, ox.TraceError, r"ox\.zeros"),
    ],
)
def test_what_cannot_be_recorded_says_what_to_write(body, error, message):
    with pytest.raises(error, match=message):
        ox.Function(body, {"a": ox.Uint[8]})


def test_a_secret_of_another_function_is_refused():
    leaked = []
    ox.Function(lambda a: leaked.append(a) or a, {"a": ox.Bit})
    with pytest.raises(ox.TraceError, match="another function"):
        ox.Function(lambda b: b & leaked[0], {"b": ox.Bit})
    with pytest.raises(TypeError, match="give the argument 'a' a type"):
        ox.function(lambda a: a)
