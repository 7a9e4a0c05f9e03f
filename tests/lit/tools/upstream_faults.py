# Where upstream's own lowering is wrong or undefined, a run gives the right value or a refusal.
# RUN: %python %s
import re
import unittest
from pathlib import Path

import numpy as np
from cli import CliTest
from routes import NUMPY_TYPES

V = "tensor<?xf32>"
I32 = "tensor<?xi32>"
LEAST, MOST = -(2**31), 2**31 - 1
ZEROS = "{ ^bb0(%i: index): tensor.yield %zero : f32 }"
COUNT = "iter_args(%n = %c0) -> index {} {{ %m = arith.addi %n, %c1 : index\n {}.yield %m : index }}"
PAD = f"%y = tensor.pad %a low[%b] high[%c] {ZEROS} : {V} to "
SUM = """{ scf.reduce(%c1 : index) { ^bb0(%p: index, %q: index):
  %s = arith.addi %p, %q : index
  scf.reduce.return %s : index } }"""

# The arguments %a, %b and %c, the type of %y, the body, and %y or a part of the refusal.
CASES = [
    ([(V, [1, 2, 3])], V, f"%y = tensor.pad %a low[-1] high[1] {ZEROS} : {V} to {V}", [2, 3, 0]),
    (
        [("tensor<3xf32>", [1, 2, 3])],
        "tensor<3xf32>",
        f"%y = tensor.pad %a low[1] high[-1] {ZEROS} : tensor<3xf32> to tensor<3xf32>",
        [0, 1, 2],
    ),
    ([(V, [1, 2, 3]), ("index", -4), ("index", 2)], V, PAD + V, [0]),
    ([(V, [1, 2, 3]), ("index", -2), ("index", -2)], V, PAD + V, "a size is negative"),
    ([(V, [1, 2, 3]), ("index", 1), ("index", 1)], "tensor<4xf32>", PAD + "tensor<4xf32>", "expected 4 (its declared"),
    ([(V, [1])], "tensor<4xf32>", f"%y = tensor.concat dim(0) %a, %a : ({V}, {V}) -> tensor<4xf32>", "expected 4"),
    ([("index", 40)], V, f"%y = tensor.empty(%a) : {V}", [0] * 40),
    ([(V, []), (V, [1, 2])], V, f"%y = arith.addf %a, %b : {V}", "has another size than its loop"),
    (
        [(V, [1, 2, 3]), ("tensor<?x2xf32>", [[0, 0], [0, 0]])],
        "tensor<?x2xf32>",
        f"%y = linalg.pack %a inner_dims_pos = [0] inner_tiles = [2] into %b : {V} -> tensor<?x2xf32>",
        "expected a padding_value",
    ),
    ([(I32, [1, 1]), (I32, [31, 33])], I32, f"%y = arith.shli %a, %b : {I32}", [LEAST, 0]),
    ([(I32, [-8, 8]), (I32, [33, 33])], I32, f"%y = arith.shrsi %a, %b : {I32}", [-1, 0]),
    ([("index", 64)], "index", "%y = index.shru %a, %a", 0),
    ([(V, [3e9, -3e9, np.nan, -1.5])], I32, f"%y = arith.fptosi %a : {V} to {I32}", [MOST, LEAST, 0, -1]),
    ([(V, [5e9, -1])], I32, f"%y = arith.fptoui %a : {V} to {I32}", [-1, 0]),
    ([(V, [5])], "f32", f"%i = ub.poison : index\n%y = tensor.extract %a[%i] : {V}", 5),
    (
        [("i32", MOST)],
        "i1",
        "%one = arith.constant 1 : i32\n%t = arith.addi %a, %one overflow<nsw> : i32\n"
        "%y = arith.cmpi sgt, %t, %a : i32",
        False,
    ),
    ([(V, [-0.0, 0.0]), (V, [0.0, -0.0])], V, f"%y = arith.maximumf %a, %b : {V}", [0.0, 0.0]),
    ([(V, [-0.0, 0.0]), (V, [0.0, -0.0])], V, f"%y = arith.minimumf %a, %b : {V}", [-0.0, -0.0]),
    ([("bf16", 0x3F80), ("bf16", 0x3B80)], "bf16", "%t = arith.addf %a, %b : bf16\n%y = arith.subf %t, %a : bf16", 0),
    ([("i32", 2**30 + 2**22 + 1)], "bf16", "%y = arith.sitofp %a : i32 to bf16", 0x4E81),
    ([("f32", 1.5)], "f16", "%y = arith.truncf %a toward_zero : f32 to f16", "the rounding mode toward_zero"),
    ([("f32", -2), ("i32", -141)], "f32", "%y = math.fpowi %a, %b : f32, i32", -(2.0**-141)),
    ([("complex<f32>", 2**-20 * 1j)], "complex<f32>", "%y = complex.sin %a : complex<f32>", 2**-20 * 1j),
    ([("index", -(2**63)), ("index", 2)], "index", "%y = index.ceildivs %a, %b", -(2**62)),
    ([("index", -2)], "index", "%y = affine.apply affine_map<(d)[s] -> (d mod s)>(%c1)[%a]", "a divisor is 0 or neg"),
    ([("index", -4)], "index", "%x, %y = affine.delinearize_index %c1 into (3, %a) : index, index", "a divisor is 0"),
    (
        [("i8", 100), ("i8", 127), ("i8", 20)],
        "index",
        "%y = scf.for %i = %a to %b step %c " + COUNT.format(": i8", "scf"),
        2,
    ),
    (
        [("index", 2**63 - 2), ("index", 2**63 - 1)],
        "index",
        "%y = affine.for %i = %a to %b step 5 " + COUNT.format("", "affine"),
        1,
    ),
    ([("index", 0)], "index", f"%y = scf.parallel (%i) = (%c0) to (%c1) step (%a) init (%c0) -> index {SUM}", "step"),
    (
        [("index", 2**32 + 1)],
        "index",
        "%y = scf.index_switch %a -> index case 1 { scf.yield %c1 : index } default { scf.yield %c0 : index }",
        0,
    ),
]


def array_of(type_, value):
    element = re.sub(r"^tensor<([\d?]+x)*(.*)>$", r"\2", type_)
    return np.array(value, NUMPY_TYPES.get(element, "i8"))


class UpstreamFaults(CliTest):
    def test_each(self):
        for arguments, result, body, expected in CASES:
            signature = ", ".join(f"%{name}: {type_}" for name, (type_, _) in zip("abc", arguments, strict=False))
            Path("graph.mlir").write_text(f"""func.func @main({signature}) -> {result} {{
              %c0 = arith.constant 0 : index
              %c1 = arith.constant 1 : index
              %zero = arith.constant 0.0 : f32
              {body}
              return %y : {result}
            }}""")
            command = ["timeout", "60", "opforge", "run", "graph.mlir", "--output=y.npy"]
            for index, argument in enumerate(arguments):
                np.save(f"in{index}.npy", array_of(*argument))
                command.append(f"--input=in{index}.npy")
            with self.subTest(body):
                if isinstance(expected, str):
                    self.refuses(expected, *command)
                else:
                    self.succeeds(*command)
                    self.assert_same(np.load("y.npy"), array_of(result, expected))


unittest.main()
