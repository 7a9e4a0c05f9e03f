# The data-movement operators give the same bits through --npu-to-linalg.
# RUN: %python %s
import unittest

from routes import RoutesTest

MOST = 2**31 - 1


def repeats_and_reorders(g):
    g.check(g.op("fill", g.indices([2, 3]), g.bits("bf16", [1]), dtype="bf16"))
    g.check(g.op("fill", g.indices([]), g.bits("i1", []), dtype="i1"))
    g.check(g.op("broadcast_to", g.bits("f32", [3, 1, 2]), g.indices([2, -1, 4, 2])))
    g.check(g.op("broadcast_to", g.bits("ui8", [1]), g.indices([-1, 0])))
    g.check(g.op("tile", g.bits("f16", [2, 3]), g.indices([2, 1, 3])))
    g.check(g.op("tile", g.bits("i64", [2, 1, 3]), g.indices([2, 0])))
    g.check(g.op("transpose", g.bits("complex<f32>", [2, 3, 4]), g.indices([-1, 0, 1])))
    g.check(g.op("roll", g.bits("i16", [3, 5]), shifts=[7, -1, 2], dims=[-1, 0, 1]))
    g.check(g.op("roll", g.bits("i16", [3, 5]), shifts=[-4]))
    g.check(g.op("roll", g.bits("i16", [0, 5]), shifts=[1], dims=[0]))


def slices(g):
    g.check(g.op("slice", g.bits("f32", [4, 5]), g.indices([1, 2]), g.indices([-1, 2])))
    g.check(g.op("slice", g.bits("f32", [4]), g.indices([4]), g.indices([-1])))
    for entry in [(-5, MOST, 1), (1, -1, 2), (MOST, -MOST, -3), (5, 2, 1), (-9, 0, -1), (2, 9, MOST)]:
        g.check(g.op("strided_slice", g.bits("i8", [7, 2]), *(g.indices([value]) for value in entry)))
    lists = [g.indices(values) for values in ([-2, 0, 0, 0], [0, 0, 0, 0], [1, 1, 1, -2])]
    masks = {"shrink_axis_mask": 1, "new_axis_mask": 2, "ellipsis_mask": 4, "begin_mask": 8, "end_mask": 8}
    g.check(g.op("strided_slice", g.bits("f64", [3, 2, 5]), *lists, **masks))


def joins_and_cuts(g):
    g.check(g.op("concat", *(g.bits("f16", [2, size, 3]) for size in (1, 0, 4)), axis=-2))
    g.check(g.op("pack", *(g.bits("ui32", [2, 3]) for _ in range(3)), axis=1, N=3))
    g.check(g.op("pack", g.bits("i1", []), g.bits("i1", []), N=2))
    g.check(*g.op("split", g.indices(-1), g.bits("f32", [2, 6]), dtype="f32", count=3, num_split=3))
    g.check(*g.op("split_v", g.bits("i8", [6, 2]), g.indices([2, -1, 0]), g.indices([0]), count=3, num_split=3))
    g.check(*g.op("unpack", g.bits("f8E5M2", [3, 2, 2]), count=2, num=2, axis=1))


def block_shuffles(g):
    for data_format in ("NHWC", "NCHW"):
        for mode in ("DCR", "CRD"):
            g.check(
                g.op("depth_to_space", g.bits("i8", [2, 8, 3, 8]), block_size=2, mode=mode, data_format=data_format)
            )
        g.check(g.op("space_to_depth", g.bits("f32", [2, 6, 3, 9]), block_size=3, data_format=data_format))
    blocks, sides = [2, 3], [[1, 2], [4, 0]]
    g.check(g.op("space_to_batch_nd", g.bits("f16", [2, 3, 5, 2]), g.indices(blocks), g.indices(sides)))
    g.check(g.op("batch_to_space_nd", g.bits("f16", [12, 3, 3, 2]), g.indices(blocks), g.indices(sides)))


class Moves(RoutesTest):
    def test_repeats_and_reorders(self):
        self.assert_routes_agree(repeats_and_reorders)

    def test_slices(self):
        self.assert_routes_agree(slices)

    def test_joins_and_cuts(self):
        self.assert_routes_agree(joins_and_cuts)

    def test_block_shuffles(self):
        self.assert_routes_agree(block_shuffles)


unittest.main()
