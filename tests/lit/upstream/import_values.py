# Upstream IR gives the same bits before and after --npu-import-upstream.
# RUN: %python %s
import unittest
from pathlib import Path

import numpy as np
from routes import Graph, RoutesTest, tensor_type

# Upstream cannot bufferize a pack until it has been taken apart.
LOWER_PACKS = """module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %packs = transform.structured.match ops{["linalg.pack"]} in %root
        : (!transform.any_op) -> !transform.op<"linalg.pack">
    transform.structured.lower_pack %packs : (!transform.op<"linalg.pack">)
        -> (!transform.op<"tensor.pad">, !transform.op<"tensor.expand_shape">, !transform.op<"linalg.transpose">)
    %unpacks = transform.structured.match ops{["linalg.unpack"]} in %root
        : (!transform.any_op) -> !transform.op<"linalg.unpack">
    transform.structured.lower_unpack %unpacks : (!transform.op<"linalg.unpack">)
        -> (!transform.op<"tensor.empty">, !transform.op<"linalg.transpose">, !transform.op<"tensor.collapse_shape">,
            !transform.op<"tensor.extract_slice">)
    transform.yield
  }
}"""

# A shape, outer_dims_perm, inner_dims_pos and inner_tiles.
PACKS = [
    ([2, 19, 2, 3], [0, 1, 2, 3], [1], [16]),
    ([2, 2, 3, 8], [0, 3, 1, 2], [3], [8]),
    ([2, 3, 5, 2], [3, 2, 0, 1], [2], [4]),
    ([2, 5, 2, 2, 3], [0, 2, 1, 3, 4], [1], [4]),
    ([17, 9], [1, 0], [0, 1], [16, 8]),
    ([2, 3, 17, 9], [0, 1, 3, 2], [2, 3], [16, 4]),
    ([9, 17], [0, 1], [1, 0], [16, 8]),
]


def packs(g):
    zero = g.define("f16", "f16", "arith.constant 0.0 : f16")
    for shape, order, axes, tiles in PACKS:
        blocks = [-(-shape[axis] // dict(zip(axes, tiles, strict=True)).get(axis, 1)) for axis in order] + tiles
        how = f"outer_dims_perm = {order} inner_dims_pos = {axes} inner_tiles = {tiles}"

        def convert(text, x, sizes, how=how):
            type_ = tensor_type("f16", sizes)
            into = g.define("f16", type_, f"tensor.empty() : {type_}")
            return g.define("f16", type_, f"{text.format(x.name)} {how} into {into.name} : {x.type} -> {type_}")

        packed = convert(f"linalg.pack {{}} padding_value({zero.name} : f16)", g.bits("f16", shape), blocks)
        g.check(packed, convert("linalg.unpack {}", packed, shape))
        g.check(convert("linalg.unpack {}", g.bits("f16", blocks), shape))


PADS = """
func.func @graph(%x: tensor<?x3xf32>, %n: tensor<i64>, %v: tensor<f32>) -> (tensor<?x6xf32>, tensor<?x?xf32>) {
  %a = tensor.pad %x low[1, 0] high[0, 3] {
  ^bb0(%i: index, %j: index):
    %fill = arith.constant -0.0 : f32
    tensor.yield %fill : f32
  } : tensor<?x3xf32> to tensor<?x6xf32>
  %count = tensor.extract %n[] : tensor<i64>
  %amount = arith.index_cast %count : i64 to index
  %value = tensor.extract %v[] : tensor<f32>
  %b = tensor.pad %x low[%amount, 1] high[0, %amount] {
  ^bb0(%i: index, %j: index):
    %fill = arith.negf %value : f32
    tensor.yield %fill : f32
  } : tensor<?x3xf32> to tensor<?x?xf32>
  return %a, %b : tensor<?x6xf32>, tensor<?x?xf32>
}"""


class Import(RoutesTest):
    def assert_import_agrees(self, source, arrays, labels):
        imported = self.transform(source, "--npu-import-upstream")
        self.assertNotRegex(imported, r"linalg\.|tensor\.pad")
        Path("schedule.mlir").write_text(LOWER_PACKS)
        flags = ["--transform-preload-library=transform-library-paths=schedule.mlir", "--transform-interpreter"]
        expected = self.run_upstream(self.transform(source, *flags, tool="mlir-opt"), arrays)
        self.assert_all_same(self.run_ours(imported, arrays, len(labels)), expected, labels)

    def test_packs(self):
        graph = Graph(dynamic=False)
        packs(graph)
        self.assert_import_agrees(graph.source(), graph.arrays, [graph.lines[y.name] for y in graph.results])

    def test_pads(self):
        arrays = [np.arange(6, dtype="f4").reshape(2, 3), np.array(2), np.array(1.5, "f4")]
        self.assert_import_agrees(PADS, arrays, ["static", "dynamic"])


unittest.main()
