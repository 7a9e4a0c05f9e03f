# Conversions give the same bits through --npu-to-linalg.
# RUN: %python %s
import unittest

import numpy as np
from routes import MOVABLE, RoutesTest

# The origin's format and shape, the formats that it goes through, and the first conversion's attributes.
CHAINS = [
    ("NCHW", [2, 19, 2, 3], ["NC1HWC0", "NHWC"], {}),
    ("NHWC", [1, 2, 3, 8], ["NC1HWC0", "FRACTAL_Z", "HWCN"], {"c0": 8}),
    ("NCHW", [2, 3, 1, 2], ["NDC1HWC0", "NCHW"], {}),
    ("NDHWC", [1, 2, 1, 3, 5], ["NDC1HWC0", "FRACTAL_Z_3D", "NCDHW"], {"c0": 4}),
    ("NCDHW", [2, 3, 1, 2, 2], ["NC1HWC0", "NHWC"], {}),
    ("ND", [2, 17, 9], ["FRACTAL_NZ", "ND"], {"c0": 8}),
    ("ND", [9], ["FRACTAL_NZ", "ND"], {"c0": 4}),
    ("ND", [5, 18], ["FRACTAL_Z", "ND"], {}),
    ("NCHW", [3], ["NC1HWC0", "NCHW"], {}),
    ("NCHW", [], ["FRACTAL_Z", "NCHW"], {}),
    ("NHWC", [2, 3], ["NC1HWC0", "NHWC"], {}),
    ("NCHW", [2, 0, 2, 2], ["NC1HWC0", "NCHW"], {}),
    ("HWCN", [2, 1, 6, 2], ["C1HWNCoC0", "NCHW"], {"c0": 4}),
    ("NCHW", [24, 4, 1, 2], ["FRACTAL_Z", "HWCN"], {"groups": 6}),
    ("HWCN", [1, 2, 1, 20], ["FRACTAL_Z", "NC1HWC0", "NCHW"], {"groups": 20, "c0": 8}),
    ("NCDHW", [6, 5, 2, 1, 2], ["FRACTAL_Z_3D", "DHWCN"], {"groups": 3}),
    ("NCHW", [2, 3, 4, 5], ["CHWN", "ND"], {}),
]


def conversions(g):
    for index, (source, shape, formats, attributes) in enumerate(CHAINS):
        x = g.bits(MOVABLE[index % len(MOVABLE)], shape)
        for step, result in enumerate(formats):
            x = g.op("trans_data", x, src_format=source, dst_format=result, **({} if step else attributes))
            source = result
            g.check(x)
        g.check(g.op("rank", x, dtype="i32"))
    # Raw dumps, whose padding is dirty.
    dump = {"src_format": "NC1HWC0", "c0": 4, "origin_shape": [-1, 6, 1, 3]}
    g.check(g.op("trans_data", g.bits("f16", [2, 2, 1, 3, 4]), dst_format="NCHW", **dump))
    x = g.argument("i16", np.arange(48, dtype="i2").reshape(2, 2, 1, 3, 4), ["?", 2, 1, 3, 4])
    g.check(g.op("trans_data", x, dst_format="FRACTAL_Z", **dump | {"c0": 8}))


BLOCKED = "tensor<?x1x2x2x16xui8, #npu.layout<NC1HWC0, c0 = 16, origin = NCHW [?, 3, 2, 2]>>"
THROUGH_CONTROL_FLOW = f"""!blocked = {BLOCKED}
!plain = tensor<?x3x2x2xui8>
func.func private @double(%x: !blocked) -> !blocked {{
  %plain = npu.trans_data %x from "NC1HWC0" to "NCHW" : !blocked -> !plain
  %sum = npu.add %plain, %plain : (!plain, !plain) -> !plain
  %y = npu.trans_data %sum from "NCHW" to "NC1HWC0" {{c0 = 16}} : !plain -> !blocked
  return %y : !blocked
}}
func.func @graph(%x: !plain) -> (!blocked, tensor<i32>) {{
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %three = arith.constant 3 : index
  %bias = npu.constant dense<[200, 255]> : tensor<2xui8>
  %sum = npu.add %x, %bias : (!plain, tensor<2xui8>) -> !plain
  %first = npu.trans_data %sum from "NCHW" to "NC1HWC0" {{c0 = 16}} : !plain -> !blocked
  %y = scf.for %i = %zero to %three step %one iter_args(%last = %first) -> !blocked {{
    %next = func.call @double(%last) : (!blocked) -> !blocked
    scf.yield %next : !blocked
  }}
  %rank = npu.rank %y : !blocked -> tensor<i32>
  return %y, %rank : !blocked, tensor<i32>
}}"""


class TransData(RoutesTest):
    def test_conversions(self):
        self.assert_routes_agree(conversions)

    def test_blocked_tensors_pass_through_calls_and_loops(self):
        x = np.arange(24, dtype="u1").reshape(2, 3, 2, 2)
        expected = np.zeros((2, 1, 2, 2, 16), "u1")
        expected[:, 0, :, :, :3] = ((x + np.uint8([200, 255])) * np.uint8(8)).transpose(0, 2, 3, 1)
        results = self.run_upstream(self.transform(THROUGH_CONTROL_FLOW, "--npu-to-linalg"), [x])
        self.assert_all_same(results, [expected, np.array(4, "i4")], ["y", "rank"])


unittest.main()
