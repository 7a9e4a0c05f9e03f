"""Runs a graph by our route and by upstream's, and compares every bit.

A test adds its cases to one `Graph`, so that each tool starts once for all of them. Upstream's route is stock
`mlir-opt` and `mlir-runner`, which know nothing of this project.
"""

import json
import math
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from cli import CliTest

# As .npy files hold them.
NUMPY_TYPES = {"i1": "?", "bf16": "u2", "f8E4M3FN": "u1", "f8E5M2": "u1", "complex<f32>": "c8"} | {
    f"{prefix}{bits}": f"{prefix[0]}{bits // 8}" for prefix in ("i", "ui", "f") for bits in (8, 16, 32, 64)
}
del NUMPY_TYPES["f8"]
MOVABLE = list(NUMPY_TYPES)
ARITHMETIC = [dtype for dtype in MOVABLE if not dtype.startswith("f8")]

TO_LLVM = [
    "--one-shot-bufferize=bufferize-function-boundaries allow-return-allocs-from-loops",
    "--convert-linalg-to-loops",
    "--expand-strided-metadata",
    "--lower-affine",
    "--arith-expand=include-bf16",
    "--convert-scf-to-cf",
    "--convert-to-llvm",
    "--reconcile-unrealized-casts",
]
TENSOR_TYPE = re.compile(r"tensor<((?:[\d?]+x)*)(complex<f32>|\w+)>")


def tensor_type(dtype, shape):
    return f"tensor<{''.join(f'{size}x' for size in shape)}{dtype}>"


def literal(array):
    if array.size == 0:
        return "dense<>"
    return f"dense<{json.dumps(array.tolist())}>" if array.dtype == bool else f'dense<"0x{array.tobytes().hex()}">'


def attribute(value):
    if isinstance(value, list):
        return f"array<i64: {', '.join(map(str, value))}>" if value else "array<i64>"
    return f"{value:.17e} : f64" if isinstance(value, float) else json.dumps(value)


@dataclass
class Value:
    name: str
    dtype: str
    type: str


class Graph:
    """One function. If it is `dynamic`, every size is `?` and every index operand is an argument."""

    def __init__(self, dynamic):
        self.dynamic = dynamic
        self.rng = np.random.default_rng(0)
        self.arguments, self.arrays, self.results, self.lines = [], [], [], {}

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def argument(self, dtype, array, shape=None):
        if shape is None:
            shape = ["?" if self.dynamic else size for size in array.shape]
        self.arguments.append(Value(f"%a{len(self.arguments)}", dtype, tensor_type(dtype, shape)))
        self.arrays.append(array)
        return self.arguments[-1]

    def bits(self, dtype, shape):
        """Any bits, NaN payloads among them: for moves."""
        if dtype == "i1":
            return self.argument(dtype, np.asarray(self.rng.random(shape) < 0.5))
        stored = np.dtype(NUMPY_TYPES[dtype])
        data = self.rng.bytes(math.prod(shape) * stored.itemsize)
        return self.argument(dtype, np.frombuffer(data, stored).reshape(shape))

    def numbers(self, dtype, shape):
        """Floats whose sums are exact in f32, so in any order, but not in f16 or bf16. Integers may wrap."""
        if "f" not in dtype:
            return self.bits(dtype, shape)
        real, imaginary = self.rng.integers(-2000, 2000, (2, *shape)) / 8
        if dtype == "bf16":
            return self.argument(dtype, np.asarray(np.asarray(real, "f4").view("u4") >> 16, "u2"))
        return self.argument(
            dtype, np.asarray(real + 1j * imaginary if "complex" in dtype else real, NUMPY_TYPES[dtype])
        )

    def indices(self, values):
        dtype = self.pick(["i32", "i64"])
        array = np.array(values, NUMPY_TYPES[dtype])
        if self.dynamic:
            return self.argument(dtype, array, array.shape)
        type_ = tensor_type(dtype, array.shape)
        return self.define(dtype, type_, f"arith.constant {literal(array)} : {type_}")

    def define(self, dtype, type_, text):
        value = Value(f"%v{len(self.lines)}", dtype, type_)
        self.lines[value.name] = f"{value.name} = {text}"
        return value

    def op(self, mnemonic, *operands, dtype=None, count=1, dtypes=None, **attributes):
        """The result, or a list of `count` of them, or of one for each of `dtypes`. The element type is otherwise
        `dtype`, or the first operand's."""
        dtypes = dtypes or [dtype or operands[0].dtype] * count
        name = f"%v{len(self.lines)}"
        results = [Value(f"{name}#{index}", own, tensor_type(own, "*")) for index, own in enumerate(dtypes)]
        names, types = ", ".join(x.name for x in operands), ", ".join(x.type for x in operands)
        listed = ", ".join(f"{key} = {attribute(value)}" for key, value in attributes.items())
        self.lines[name] = (
            f'{name}:{len(results)} = "npu.{mnemonic}"({names}) {{{listed}}}'
            f" : ({types}) -> ({', '.join(y.type for y in results)})"
        )
        return results[0] if len(results) == 1 else results

    def check(self, *values):
        self.results += values

    def source(self):
        arguments = ", ".join(f"{x.name}: {x.type}" for x in self.arguments)
        names, types = ", ".join(y.name for y in self.results), ", ".join(y.type for y in self.results)
        body = "\n".join(self.lines.values())
        return f"func.func @graph({arguments}) -> ({types}) {{\n{body}\nreturn {names} : {types}\n}}\n"


def dump(name, tensor, rank, element_bytes):
    """IR that writes a tensor's sizes and then its bytes to standard output."""
    lines = [f"%{name}_n0 = arith.constant {element_bytes} : index"]
    for axis in range(rank):
        lines += [
            f"%{name}_c{axis} = arith.constant {axis} : index",
            f"%{name}_d{axis} = tensor.dim %{name}, %{name}_c{axis} : {tensor}",
            f"%{name}_n{axis + 1} = arith.muli %{name}_n{axis}, %{name}_d{axis} : index",
            f"call @write_size(%{name}_d{axis}) : (index) -> ()",
        ]
    memref = tensor.replace("tensor", "memref")
    return [
        *lines,
        f"%{name}_dense = bufferization.alloc_tensor() copy(%{name}) : {tensor}",
        f"%{name}_m = bufferization.to_buffer %{name}_dense read_only : {tensor} to {memref}",
        f"%{name}_p = memref.extract_aligned_pointer_as_index %{name}_m : {memref} -> index",
        f"call @write(%stdout, %{name}_p, %{name}_n{rank}) : (i32, index, index) -> index",
    ]


WRITERS = """func.func private @write(i32, index, index) -> index
func.func @write_size(%size: index) {
  %cell = memref.alloca() : memref<index>
  memref.store %size, %cell[] : memref<index>
  %address = memref.extract_aligned_pointer_as_index %cell : memref<index> -> index
  %stdout = arith.constant 1 : i32
  %bytes = arith.constant 8 : index
  call @write(%stdout, %address, %bytes) : (i32, index, index) -> index
  return
}"""


def with_main(source, arrays):
    """Adds a @main that calls @graph on `arrays`. Also gives each result's rank and NumPy type."""
    signature = re.search(r"func.func @graph\((.*?)\) -> (.*?) \{", source, re.DOTALL)
    arguments, results = (list(TENSOR_TYPE.finditer(part)) for part in signature.groups())
    lines = ["%stdout = arith.constant 1 : i32"]
    for index, (argument, array) in enumerate(zip(arguments, arrays, strict=True)):
        static = tensor_type(argument[2], array.shape)
        lines.append(f"%s{index} = arith.constant {literal(array)} : {static}")
        lines.append(f"%x{index} = tensor.cast %s{index} : {static} to {argument[0]}")
    lines.append(
        f"{', '.join(f'%y{index}' for index in range(len(results)))} = "
        f"call @graph({', '.join(f'%x{index}' for index in range(len(arrays)))}) : "
        f"({', '.join(x[0] for x in arguments)}) -> ({', '.join(y[0] for y in results)})"
    )
    kinds = [(y[1].count("x"), np.dtype(NUMPY_TYPES[y[2]])) for y in results]
    for index, (y, (rank, dtype)) in enumerate(zip(results, kinds, strict=True)):
        lines += dump(f"y{index}", y[0], rank, dtype.itemsize)
    functions = re.sub(r"^module \{\n(.*)^\}$", r"\1", source, flags=re.DOTALL | re.MULTILINE)
    return "\n".join([functions, WRITERS, "func.func @main() {", *lines, "return", "}"]), kinds


class RoutesTest(CliTest):
    def transform(self, source, *flags, tool="opforge-opt"):
        Path("source.mlir").write_text(source)
        return self.succeeds(tool, "source.mlir", *flags)

    def run_ours(self, source, arrays, count, flags=()):
        """The `count` results of @graph."""
        Path("graph.mlir").write_text(source)
        for index, array in enumerate(arrays):
            np.save(f"in{index}.npy", array)
        inputs = [f"--input=in{index}.npy" for index in range(len(arrays))]
        outputs = [f"--output=out{index}.npy" for index in range(count)]
        self.succeeds("opforge", "run", "graph.mlir", "--entry=graph", *inputs, *outputs, *flags)
        return [np.load(f"out{index}.npy") for index in range(count)]

    def run_upstream(self, source, arrays):
        """The results of @graph. Unsigned ones come back as signed."""
        program, kinds = with_main(source, arrays)
        Path("llvm.mlir").write_text(self.transform(program, *TO_LLVM, tool="mlir-opt"))
        runtime = Path(shutil.which("mlir-runner")).resolve().parents[1] / "lib/libmlir_c_runner_utils.so"
        command = ["mlir-runner", "llvm.mlir", "--entry-point-result=void", f"--shared-libs={runtime}"]
        with open("results", "w+b") as file:
            result = subprocess.run(command, stdout=file, stderr=subprocess.PIPE, text=True, check=False)
            self.assertEqual(result.returncode, 0, result.stderr)
            file.seek(0)
            results = []
            for rank, dtype in kinds:
                shape = np.frombuffer(file.read(8 * rank), "i8")
                results.append(np.frombuffer(file.read(math.prod(shape) * dtype.itemsize), dtype).reshape(shape))
        return results

    def assert_all_same(self, actual, expected, labels):
        for ours, theirs, label in zip(expected, actual, labels, strict=True):
            with self.subTest(label):
                self.assertEqual((theirs.shape, theirs.itemsize), (ours.shape, ours.itemsize))
                self.assertTrue(theirs.tobytes() == ours.tobytes(), f"got\n{theirs}\nexpected\n{ours}")

    def assert_source_agrees(self, source, arrays, labels, plugins=(), passes=()):
        """Upstream runs `passes` on the lowered graph first."""
        option = f"=plugins={','.join(map(str, plugins))}" if plugins else ""
        lowered = self.transform(source, f"--npu-to-linalg{option}")
        expected = self.run_ours(source, arrays, len(labels), [f"--plugin={plugin}" for plugin in plugins])
        optimized = self.transform(lowered, *passes, tool="mlir-opt")
        self.assert_all_same(self.run_upstream(optimized, arrays), expected, labels)

    def assert_routes_agree(self, add_cases, dynamic=(False, True), plugins=()):
        """`add_cases(graph)` is called once for static sizes and once for dynamic ones."""
        for graph in map(Graph, dynamic):
            add_cases(graph)
            labels = [graph.lines[y.name.split("#")[0]] for y in graph.results]
            with self.subTest(dynamic=graph.dynamic):
                # Back ends canonicalize, which is how a negative tensor.pad would go wrong.
                passes = ["--cse"] if graph.dynamic else ["--canonicalize", "--cse"]
                self.assert_source_agrees(graph.source(), graph.arrays, labels, plugins, passes)
