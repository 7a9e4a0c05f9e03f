# Each rule of the cube, by breaking a kernel that keeps them all.
# RUN: %python %s
import re
import subprocess
import unittest

import numpy as np
from cli import SOURCE, CliTest

PRODUCT = (SOURCE / "docs/examples/product.mlir").read_text()
MULTIPLY = "pto.tmatmul %sums, %left, %right : !sums, !left, !right"
ACCUMULATE = MULTIPLY.replace("tmatmul", "tmatmul_acc")

# The windows of 2 x 2 in an image of 3 x 4, times the first 16 pixels of each of four blocks, plus a bias.
CONVOLUTION = """
!image = !pto.tile<12x16xf16, image>
!left = !pto.tile<16x64xf16, left>
!right = !pto.tile<64x16xf16, right>
!sums = !pto.tile<16x16xf32, acc>
!blocks = !pto.blocks<16, f16>
!bias = !pto.tile<1x32xf32, bias>
func.func @k(%x: memref<1024xf16>, %y: memref<96xf16> {pto.output}) attributes {pto.cores = 1} {
  %in = pto.blocks %x[#0] shape(#1, #3, #4) strides(#192, #64) : memref<1024xf16> -> !blocks
  %image = pto.tassign "image" at #0 valid(#1, #3, #4) : !image
  pto.tload %image, %in : !image, !blocks
  %fractals = pto.blocks %x[#0] shape(#4, #1, #16) strides(#256, #256) : memref<1024xf16> -> !blocks
  %filter = pto.tassign "filter" at #512 valid(#16, #64) : !pto.tile<16x64xf16, mat>
  pto.tload %filter, %fractals : !pto.tile<16x64xf16, mat>, !blocks
  %first = pto.view %x[#0] shape(#1, #16) strides(#16, #1) : memref<1024xf16> -> !pto.view<f16>
  %row = pto.tassign "row" at #4096 valid(#1, #16) : !pto.tile<1x32xf16, mat>
  pto.tload %row, %first : !pto.tile<1x32xf16, mat>, !pto.view<f16>
  pto.barrier ALL
  %left = pto.tassign "left" at #0 valid(#6, #64) : !left
  pto.timg2col %left, %image, #0, #0 height(#2, #1, #1, #0, #0) width(#2, #1, #1, #0, #0) : !left, !image
  %flipped = pto.tassign "filter" at #512 valid(#64, #16) : !pto.tile<64x16xf16, column_major, mat>
  %right = pto.tassign "right" at #0 valid(#64, #16) : !right
  pto.textract %right, %flipped, #0, #0 : !right, !pto.tile<64x16xf16, column_major, mat>, index, index
  %bias = pto.tassign "bias" at #0 valid(#1, #16) : !bias
  pto.tmov_bias %bias, %row : !bias, !pto.tile<1x32xf16, mat>
  pto.barrier ALL
  %sums = pto.tassign "sums" at #0 valid(#6, #16) : !sums
  pto.tmatmul_bias %sums, %left, %right, %bias : !sums, !left, !right, !bias
  pto.barrier ALL
  %out = pto.blocks %y[#0] shape(#1, #1, #6) strides(#96, #96) : memref<96xf16> -> !blocks
  pto.tstore %out, %sums {relu} : !blocks, !sums
  return
}"""


def finish(source):
    """Defines each #number."""
    numbers = set(re.findall(r"#(\d+)", source))
    constants = "".join(f"%n{n} = arith.constant {n} : index\n" for n in numbers)
    return re.sub(r"(pto.cores = \d+} {\n)", rf"\1{constants}", re.sub(r"#(\d+)", r"%n\1", source))


# The message, the kernel, and what to replace in it.
CASES = [
    ("asks for 33 cores, expected at most", PRODUCT, "pto.cores = 1", "pto.cores = 33"),
    ("expected them within the 524288 of ascend910b's L1", PRODUCT, '"x" at %c0', '"x" at #524288'),
    ("within the 65536 of ascend910b's L0A", PRODUCT, '"left" at %c0', '"left" at #64512'),
    ("within the 65536 of ascend910b's L0B", PRODUCT, '"right" at %c0', '"right" at #64512'),
    ("within the 131072 of ascend910b's L0C", PRODUCT, '"sums" at %c0', '"sums" at #128000'),
    ("within the 1024 of ascend910b's bias table", CONVOLUTION, '"bias" at #0', '"bias" at #1024'),
    ("has the address 32, expected a multiple of 512", PRODUCT, '"left" at %c0', '"left" at #32'),
    ("has room for 24x32, expected multiples of 16", PRODUCT, "32x32xf16, left", "24x32xf16, left"),
    ("of kind acc has the element type f16", PRODUCT, "xf32, acc", "xf16, acc"),
    ("only a mat of fractals to have an order", PRODUCT, "xf16, left", "xf16, column_major, left"),
    ("has the element type bf16, expected f16", PRODUCT, "xf16, column_major", "xbf16, column_major"),
    ("operand #0 has the element type f32, expected i32", PRODUCT, "xf16", "xi8", "<f16", "<i8"),
    ("is a tile of kind right, expected left", PRODUCT, "xf16, left", "xf16, right"),
    ("expected m x k times k x n in m x n", PRODUCT, "32x32xf32", "32x48xf32"),
    ("expected only tiles of the vector", PRODUCT, MULTIPLY, "pto.texp %sums, %sums : !sums, !sums"),
    ("those of a cube core", PRODUCT, MULTIPLY, '%v = pto.tassign "v" at %c0 valid(%c1, %c1) : !pto.tile<1x8xf32>'),
    ("names the pipe V, expected one of a cube core", PRODUCT, MULTIPLY, "pto.barrier V"),
    ("has the pitch 65536, expected 24 to 65535", PRODUCT, "strides(%k,", "strides(#65536,"),
    ("spans 480 elements from 1", PRODUCT, "%x[%c0]", "%x[%c1]"),
    ("has 1 for its first row", PRODUCT, "%chunk, %c0, %c0", "%chunk, %c1, %c0"),
    ("reads poison from 'x'", PRODUCT, "pto.tload", "// pto.tload"),
    ("reads poison from 'sums'", PRODUCT, MULTIPLY, ACCUMULATE),
    ("with the valid shape 20x20, expected 24x20", PRODUCT, "valid(%k, %m) : !right", "valid(%m, %m) : !right"),
    ("expected a flag from MTE2 to MTE1", PRODUCT, "MTE2 -> MTE1", "MTE2 -> S"),
    ("expected a flag from MTE1 to M", PRODUCT, "MTE1 -> M,", "MTE1 -> S,"),
    ("expected a flag from M to FIX", PRODUCT, "M -> FIX", "M -> S"),
    ("expected a barrier on M", PRODUCT, MULTIPLY, f"{MULTIPLY}\n{ACCUMULATE}"),
    (
        "reads 'sums' as 20x16, expected 20x20, to which it was packed",
        PRODUCT,
        "%out = pto.view %y[%c0] shape(%m, %m)",
        '%less = pto.tassign "sums" at %c0 valid(%m, #16) : !sums\n%out = pto.view %y[%c0] shape(%m, #16)',
        "%out, %sums",
        "%out, %less",
    ),
    ("runs with the unfolding that the last", PRODUCT, "pto.tload", "pto.reset atomic_mode\npto.tload"),
    ("an image has 32 columns", CONVOLUTION, "12x16xf16", "12x32xf16"),
    ("has the valid extent 4, expected 1 to 3", CONVOLUTION, "12x16xf16", "11x16xf16"),
    ("has blocks of 8 lanes, expected 16", CONVOLUTION, "blocks<16", "blocks<8"),
    ("has a view of 1x2x4, expected 1x3x4", CONVOLUTION, "shape(#1, #3, #4)", "shape(#1, #2, #4)"),
    ("has the stride of rows 72, expected a multiple of 16", CONVOLUTION, "#192, #64", "#256, #72"),
    ("expected whole fractals", CONVOLUTION, "valid(#16, #64)", "valid(#15, #64)"),
    ("has 64 for a stride, expected 1 to 63", CONVOLUTION, "width(#2, #1", "width(#2, #64"),
    ("has 256 for a padding, expected 0 to 255", CONVOLUTION, "#0, #0) width", "#0, #256) width"),
    ("has 4 for the span of a window, expected 1 to 3", CONVOLUTION, "height(#2", "height(#4"),
    ("has 1 for its first row, expected 0 to 0", CONVOLUTION, "%image, #0, #0", "%image, #1, #0"),
    ("has a source of 32 bytes, expected a multiple of 64", CONVOLUTION, "1x32x", "1x16x"),
]


class CubeRules(CliTest):
    def test_each_is_enforced(self):
        for message, source, *changes in CASES:
            for old, new in zip(changes[::2], changes[1::2], strict=True):
                source = source.replace(old, new)
            command = ["opforge-opt", "--pto-verify=target=ascend910b"]
            result = subprocess.run(command, input=finish(source), capture_output=True, text=True, check=False)
            with self.subTest(message):
                self.assertEqual(result.returncode, 1)
                self.assertIn(message, result.stderr)

    def test_values(self):
        x = np.random.default_rng(0).integers(-3, 4, 1024).astype("f2")
        for chip in ["ascend910b", "ascend950"]:
            flags = [f"--target={chip}", "--simulate"]
            matrix = x[:480].reshape(20, 24)
            twice = PRODUCT.replace(MULTIPLY, f"{MULTIPLY}\npto.barrier M\n{ACCUMULATE}")
            self.assert_same(self.run_graph(twice, matrix, flags=flags), 2 * matrix.astype("f4") @ matrix.T)

            image, taps = x[:192].reshape(3, 4, 16), x.reshape(2, 2, 16, 16)
            sums = sum(image[i : i + 2, j : j + 3] @ taps[i, j].T for i in range(2) for j in range(2)) + x[:16]
            np.testing.assert_equal(self.run_graph(finish(CONVOLUTION), x, flags=flags), np.maximum(sums, 0).ravel())


if __name__ == "__main__":
    unittest.main()
