import ml_dtypes
import numpy as np
import opforge
from numpy.testing import assert_array_equal
from onnx import helper
from opforge._arrays import DTYPES, as_array, pack
from support import PackageTest


class Foreign:
    """A tensor that has only DLPack."""

    def __init__(self, array):
        self.__dlpack__ = array.__dlpack__


def transposer(dtype):
    code = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    x, y = (helper.make_tensor_value_info(name, code, [None, None]) for name in "xy")
    return opforge.load(helper.make_model(helper.make_graph([helper.make_node("Transpose", "x", "y")], "g", [x], [y])))


class Arrays(PackageTest):
    def test_every_type(self):
        for dtype in DTYPES.values():
            x = (np.arange(15).reshape(3, 5) % 4 - (dtype == ml_dtypes.int4)).astype("f4").astype(dtype)
            [y] = transposer(dtype).run([x])
            self.assertEqual(y.dtype, dtype)
            assert_array_equal(y, x.T)

    def test_every_order_of_memory(self):
        x = np.arange(24, dtype="i4").reshape(4, 6)
        unaligned = np.frombuffer(b"." + x.tobytes(), "i4", offset=1).reshape(x.shape)
        graph = transposer("i4")
        for array in [x.T, x[::-1, ::2], x.astype(">i4"), unaligned, x[:0], np.broadcast_to(x[0], (3, 6))]:
            assert_array_equal(graph.run([array])[0], array.T)
        for array in [x, x.T, x[1:, ::-2], x[:0]]:
            assert_array_equal(graph.run([Foreign(array)])[0], array.T)

    def test_a_dense_input_is_not_copied(self):
        x = np.ones((4, 6), "f2")
        for value in [x, Foreign(x)]:
            self.assertTrue(np.shares_memory(pack(as_array(value, "x"), "x")[2], x))

    def test_lists_take_the_inputs_type_if_they_fit(self):
        graph = transposer("i1")
        assert_array_equal(graph.run([[[1, 2]]])[0], [[1], [2]])
        for value, message in [
            ([[1.5]], "has the type float64"),
            ([[300]], "cannot be made an array"),
            ("a", "has the type"),
        ]:
            with self.assertRaisesRegex(opforge.Error, message):
                graph.run([value])


class Convert(PackageTest):
    def test_there_and_back(self):
        for dtype, c0 in [("f2", 16), ("i1", 32), (ml_dtypes.bfloat16, 16), (ml_dtypes.uint4, 64)]:
            x = (np.arange(90).reshape(2, 5, 3, 3) % 13).astype(dtype)
            expected = np.zeros((2, 1, 3, 3, c0), dtype)
            expected[:, 0, ..., :5] = x.transpose(0, 2, 3, 1)
            blocked = opforge.convert(x, "NCHW", "NC1HWC0")
            self.assertEqual(blocked.dtype, dtype)
            assert_array_equal(blocked, expected)
            assert_array_equal(opforge.convert(blocked, "5HD", "NCHW", x.shape), x)
            assert_array_equal(opforge.convert(blocked, "5HD", "NHWC", shape=(2, 3, 3, 5)), x.transpose(0, 2, 3, 1))

    def test_options(self):
        x = np.ones((8, 2, 3, 3), "f4")
        self.assertEqual(opforge.convert(x, "NCHW", "NC1HWC0", c0=4).shape, (8, 1, 3, 3, 4))
        self.assertEqual(opforge.convert(x, "NCHW", "NC1HWC0", target="ascend910b", cube=True).shape[-1], 8)
        self.assertEqual(opforge.convert(x, "NCHW", "FRACTAL_Z", groups=4)[0, 0, 2].tolist()[:5], [0, 0, 1, 1, 0])

    def test_errors(self):
        x = np.ones((1, 1, 2, 2, 16), "f2")
        for arguments, message in [
            ((x, "NC1HWC0", "NCHW"), "expected `shape`"),
            ((x, "NC1HWC0", "NCHW", (1, 17, 2, 2)), "17"),
            ((x, "NC1HWC0", "NCHW", (1, -3, 2, 2)), "-3"),
            ((x, "ND", "NCWH"), "NCWH"),
            ((x.astype(str), "ND", "NZ"), "has the type"),
        ]:
            with self.assertRaisesRegex(opforge.Error, message):
                opforge.convert(*arguments)
