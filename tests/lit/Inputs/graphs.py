"""Seeded random graphs, each with what NumPy makes of it at many sizes."""

import random
from dataclasses import dataclass

import numpy as np

TYPES = {"float32": "f32", "int64": "i64", "bool": "i1"}
MOST_ELEMENTS = 4000
MOST_RANK = 4


@dataclass
class Value:
    name: str
    type: str
    # For each trial, the array, or None from the first op that must fail.
    arrays: list

    @property
    def sample(self):
        return next(array for array in self.arrays if array is not None)


class RefusedError(Exception):
    """The op is invalid in too many trials to be worth keeping."""


def require(holds):
    if not holds:
        raise ValueError


def attribute(value):
    if isinstance(value, list):
        return f"array<i64: {', '.join(map(str, value))}>" if value else "array<i64>"
    return str(value).lower() if isinstance(value, int) else value


def pad(x, paddings, mode):
    for axis, (low, high) in enumerate(paddings.reshape(-1, 2)):
        size = x.shape[axis]
        require(min(low, high) >= -size and size + low + high >= 0)
        require(mode == "constant" or max(low, high) <= max(size - 1, 0))
        widths = [(0, 0)] * x.ndim
        widths[axis] = (max(low, 0), max(high, 0))
        x = np.pad(x, widths, mode if size else "constant") if x.size else np.pad(x, widths)
        x = x.take(range(max(-low, 0), x.shape[axis] - max(-high, 0)), axis)
    return x


def reshape(x, target):
    require(all(size >= -1 for size in target) and all(axis < x.ndim for axis in np.flatnonzero(target == 0)))
    return x.reshape([size or x.shape[axis] for axis, size in enumerate(target)])


def sliced(x, offsets, sizes):
    ends = np.where(sizes == -1, x.shape, offsets + sizes)
    require(all(offsets >= 0) and all(sizes >= -1) and all(offsets <= ends) and all(ends <= x.shape))
    return x[tuple(map(slice, offsets, ends))]


def tiled(x, multiples):
    # NumPy lets a negative multiple of an empty array pass.
    require(all(multiples >= 0))
    return np.tile(x, multiples)


def dividing(function):
    def divide(a, b):
        require(np.all(b != 0))
        return function(a, b)

    return divide


class RandomGraph:
    """`bindings` gives the named dims in each trial. They favour 0 and 1."""

    def __init__(self, seed, steps=14, trials=40):
        self.random = random.Random(seed)
        self.bindings = [{name: self.random.choice([0, 1, 1, 2, 3, 4, 6, 7]) for name in "abc"} for _ in range(trials)]
        self.alive = [True] * trials
        self.lines, self.parameters, self.arguments, self.count = [], [], [], 0
        self.data = [self.argument(index) for index in range(3)]
        self.integers = []
        makers = [getattr(self, name) for name in dir(self) if name.startswith("make_")]
        while len(self.data) < steps:
            lines, alive, integers = list(self.lines), list(self.alive), list(self.integers)
            try:
                self.data.append(self.random.choice(makers)(self.random.choice(self.data[-5:])))
            except RefusedError:
                self.lines, self.alive, self.integers = lines, alive, integers
        self.results = self.data[3:] + self.integers

    def source(self):
        types = ", ".join(value.type for value in self.results)
        body = "\n  ".join([*self.lines, f"return {', '.join('%' + value.name for value in self.results)} : {types}"])
        return (
            f"func.func @main({', '.join(self.parameters)}) -> ({types}) {{\n  {body}\n}}\n"
            "func.func private @doubled(%x: tensor<*xf32>) -> tensor<*xf32> {\n"
            '  %y = "npu.concat"(%x, %x) {axis = 0} : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>\n'
            "  return %y : tensor<*xf32>\n}\n"
        )

    def argument(self, index):
        dims = [self.random.choice(["a", "b", "c", "a", 1, 3]) for _ in range(self.random.randint(1, 3))]
        shapes = [[binding.get(dim, dim) for dim in dims] for binding in self.bindings]
        arrays = [(np.arange(np.prod(shape), dtype="f4") % 5 - 1).reshape(shape) for shape in shapes]
        type_ = "tensor<" + "".join("?x" if isinstance(dim, str) else f"{dim}x" for dim in dims) + "f32>"
        names = ", ".join(f'"{dim}"' if isinstance(dim, str) else '""' for dim in dims)
        self.parameters.append(f"%x{index}: {type_} {{npu.dims = [{names}]}}")
        self.arguments.append(Value(f"x{index}", type_, arrays))
        return self.arguments[-1]

    def define(self, text, function, operands, type_=None):
        """`text` is what follows `%name =`, and may use TYPE."""
        arrays = []
        for trial, alive in enumerate(self.alive):
            try:
                require(alive)
                arrays.append(np.asarray(function(*(operand.arrays[trial] for operand in operands))))
            except (ValueError, IndexError):
                arrays.append(None)
        made = [array for array in arrays if array is not None]
        if len(made) < max(8, 0.7 * sum(self.alive)):
            raise RefusedError
        if any(array.size > MOST_ELEMENTS or array.ndim > MOST_RANK for array in made):
            raise RefusedError
        self.alive = [array is not None for array in arrays]
        self.count += 1
        value = Value(f"v{self.count}", type_ or f"tensor<*x{TYPES[made[0].dtype.name]}>", arrays)
        self.lines.append(f"%{value.name} = {text.replace('TYPE', value.type)}")
        return value

    def op(self, name, function, *operands, **attributes):
        names = ", ".join("%" + operand.name for operand in operands)
        types = ", ".join(operand.type for operand in operands)
        listed = ", ".join(f"{key} = {attribute(value)}" for key, value in attributes.items())
        return self.define(f'"npu.{name}"({names}) {{{listed}}} : ({types}) -> TYPE', function, operands)

    def constant(self, numbers):
        array = np.array(numbers, "i8")
        type_ = f"tensor<{'x'.join([*map(str, array.shape), 'i64'])}>"
        return self.define(f"arith.constant dense<{array.tolist()}> : TYPE", lambda: array, [], type_)

    def axis(self, x):
        return self.random.randrange(x.sample.ndim)

    def size(self, x, axis):
        shape = self.op("shape", lambda x: np.array(x.shape, "i8"), x, dtype="i64")
        return self.op("gather_v2", lambda s, i, _: s[i], shape, self.constant([axis]), self.constant(0))

    def integer(self, depth=2):
        """A tensor of one element, computed from sizes."""
        if depth == 0 or self.random.random() < 0.3:
            x = self.random.choice(self.data)
            is_constant = self.random.random() < 0.4
            return self.constant([self.random.randint(-1, 4)]) if is_constant else self.size(x, self.axis(x))
        a, b = self.integer(depth - 1), self.integer(depth - 1)
        arithmetic = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "maximum": np.maximum}
        arithmetic |= {"minimum": np.minimum, "floor_div": dividing(np.floor_divide), "floor_mod": dividing(np.mod)}
        tests = {"less": np.less, "equal": np.equal, "greater_equal": np.greater_equal}
        name = self.random.choice([*arithmetic, *tests])
        value = self.op(name, (arithmetic | tests)[name], a, b)
        if name in tests:
            value = self.op("select_v2", np.where, value, self.integer(depth - 1), self.random.choice([a, b]))
        self.integers.append(value)
        return value

    def vector(self, entries):
        parts = [self.constant([entry]) if isinstance(entry, int) else entry for entry in entries]
        return self.op("concat", lambda *parts: np.concatenate(parts), *parts, axis=0)

    def one_axis(self, x, default, entry):
        entries = [default] * x.sample.ndim
        entries[self.axis(x)] = entry
        return self.vector(entries)

    def make_pad(self, x):
        entries = [self.random.choice([0, 0, 0, 1, 2, -1]) for _ in range(2 * x.sample.ndim)]
        entries[self.random.randrange(len(entries))] = self.integer()
        mode = self.random.choice(["constant", "constant", "reflect"])
        return self.op("pad_v3", lambda x, p: pad(x, p, mode), x, self.vector(entries), mode=f'"{mode}"')

    def make_broadcast(self, x):
        return self.op("maximum", np.maximum, x, self.random.choice(self.data))

    def make_concat(self, x):
        axis = self.axis(x)
        return self.op("concat", lambda *xs: np.concatenate(xs, axis), x, self.random.choice(self.data), axis=axis)

    def make_transpose(self, x):
        return self.op(
            "transpose", np.transpose, x, self.constant(self.random.sample(range(x.sample.ndim), x.sample.ndim))
        )

    def make_reshape(self, x):
        choices = [lambda: self.size(x, self.axis(x)), lambda: self.random.choice([0, 1, 2, 3]), self.integer]
        entries = [self.random.choice(choices)() for _ in range(self.random.randint(0, 2))]
        entries.insert(self.random.randint(0, len(entries)), -1)
        return self.op("reshape", reshape, x, self.vector(entries))

    def make_strided_slice(self, x):
        step = self.random.choice([1, 1, 2, 3, -1, -2])
        ends = [self.random.choice([self.integer(1), self.constant([self.random.choice([-5, 2**63 - 1, -(2**63)])])])]
        ends.insert(self.random.randint(0, 1), self.integer(1))
        return self.op(
            "strided_slice", lambda x, b, e, _: x[int(b[0]) : int(e[0]) : step], x, *ends, self.constant([step])
        )

    def make_slice(self, x):
        return self.op("slice", sliced, x, self.one_axis(x, 0, self.integer(1)), self.one_axis(x, -1, self.integer(1)))

    def make_tile(self, x):
        return self.op("tile", tiled, x, self.one_axis(x, 1, self.integer(1)))

    def make_fill(self, _):
        value = self.define("arith.constant dense<2.0> : TYPE", lambda: np.float32(2), [], "tensor<f32>")
        return self.op("fill", np.full, self.vector([self.integer(), self.integer(1)]), value)

    def make_reduce(self, x):
        axes = self.constant([self.axis(x)])
        return self.op("reduce_sum", lambda x, a: x.sum(int(a[0]), keepdims=True), x, axes, keep_dims=True)

    def make_flatten(self, x):
        axis = self.axis(x)
        flat = lambda x: x.reshape(int(np.prod(x.shape[:axis])), int(np.prod(x.shape[axis:])))  # noqa: E731
        return self.op("flatten", flat, x, axis=axis)

    def unranked(self, x):
        return self.define(f"tensor.cast %{x.name} : {x.type} to TYPE", lambda x: x, [x])

    def scalar(self, value):
        element = TYPES[value.sample.dtype.name]
        zero = self.define("arith.constant 0 : TYPE", lambda: 0, [], "index")
        text = f"tensor.cast %{value.name} : {value.type} to TYPE"
        ranked = self.define(text, lambda x: x, [value], f"tensor<1x{element}>")
        return self.define(
            f"tensor.extract %{ranked.name}[%{zero.name}] : {ranked.type}", lambda x: x[0], [ranked], element
        )

    def make_call(self, x):
        x = self.unranked(x)
        return self.define(f"func.call @doubled(%{x.name}) : (TYPE) -> TYPE", lambda x: np.concatenate([x, x]), [x])

    def make_branch(self, x):
        x = self.unranked(x)
        test = self.scalar(self.op("less", np.less, self.integer(1), self.integer(1)))
        text = f"""scf.if %{test.name} -> TYPE {{
    %then{self.count} = npu.constant_pad_nd %{x.name} pad [-2, 1] : TYPE -> TYPE
    scf.yield %then{self.count} : TYPE
  }} else {{
    scf.yield %{x.name} : TYPE
  }}"""
        last = lambda x: np.array([0] * (2 * x.ndim - 2) + [-2, 1])  # noqa: E731
        return self.define(text, lambda test, x: pad(x, last(x), "constant") if test else x, [test, x])

    def make_loop(self, x):
        x, grow = self.unranked(x), self.random.randint(0, 1)
        zero, count, one = (self.scalar(v) for v in [self.constant([0]), self.integer(0), self.constant([1])])
        n = self.count
        text = f"""scf.for %i{n} = %{zero.name} to %{count.name} step %{one.name}
      iter_args(%t{n} = %{x.name}) -> TYPE : i64 {{
    %next{n} = npu.constant_pad_nd %t{n} pad [0, {grow}] : TYPE -> TYPE
    scf.yield %next{n} : TYPE
  }}"""
        return self.define(text, lambda k, x: np.pad(x, [(0, 0)] * (x.ndim - 1) + [(0, grow * max(k, 0))]), [count, x])
