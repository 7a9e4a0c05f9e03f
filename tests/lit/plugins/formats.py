# A plugin's operators take part in format assignment and in fusion.
# RUN: %python %s
import json
import unittest

import numpy as np
from cli import BUILD, CliTest

FLAGS = [f"--plugin={BUILD}/lib/test/sound.so", "--target=ascend910b"]
SOURCE = """func.func @main(%x: tensor<1x20x3x4xf32>) -> tensor<*xf32> {
  %w = arith.constant dense<1.0> : tensor<20x20x1x1xf32>
  %a = "npu.conv2d"(%x, %w) : (tensor<1x20x3x4xf32>, tensor<20x20x1x1xf32>) -> tensor<*xf32>
  %b = npu.custom "Scale"(%a) {factor = 2.0} : (tensor<*xf32>) -> tensor<*xf32>
  %c = "npu.conv2d"(%b, %w) : (tensor<*xf32>, tensor<20x20x1x1xf32>) -> tensor<*xf32>
  %d = npu.custom "FlipRows"(%c) : (tensor<*xf32>) -> tensor<*xf32>
  %e = npu.constant_pad_nd %d pad [1, 1] : tensor<*xf32> -> tensor<*xf32>
  %y = "npu.conv2d"(%e, %w) : (tensor<*xf32>, tensor<20x20x1x1xf32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}"""


class Formats(CliTest):
    def test_they_run_blocked_and_only_one_without_a_format_rule_is_cleaned_after(self):
        x = np.arange(240, dtype="f4").reshape(1, 20, 3, 4) % 7
        expected = np.pad(x.sum(1)[:, ::-1] * 800, [(0, 0), (0, 0), (1, 1)])
        self.assert_same(self.run_graph(SOURCE, x, flags=FLAGS)[:, 5], expected)
        plan = json.loads(self.succeeds("opforge", "plan", "graph.mlir", "--json", *FLAGS))
        self.assertEqual(
            [launch["op"] for launch in plan["launches"] if launch["format"] == "NC1HWC0"],
            ["TransData", "Conv2D", "Scale", "TransData", "Conv2D", "FlipRows+ConstantPadNd", "Conv2D"],
        )


unittest.main()
