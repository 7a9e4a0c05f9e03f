# Each rule of the verifier and the simulator, on kernels written by hand.
# RUN: %python %s
import re
import subprocess
import unittest
from pathlib import Path

import numpy as np
from cli import CliTest

A2, A5 = "ascend910b", "ascend950"
ALL = "pto.barrier ALL"


class Kernel:
    """Has an input %x and, once it stores, an output %y. Barriers order all instructions unless `is_ordered` is off."""

    def __init__(self, dtype="f32", size=64, is_ordered=True):
        self.dtype, self.size, self.is_ordered = dtype, size, is_ordered
        self.lines, self.types, self.cores, self.address = [], {}, 1, 0

    def define(self, text, type_):
        name = f"%v{len(self.lines)}"
        self.lines.append(f"{name} = " + re.sub(r"#(-?\d+)", r"%c\1", text))
        self.types[name] = type_
        return name

    def tile(self, rows=2, columns=8, capacity="2x32", at=None, dtype=None, extra="", name=None):
        type_ = f"!pto.tile<{capacity}x{dtype or self.dtype}{extra}>"
        valid = "" if "valid" in extra else f"valid(#{rows}, #{columns})"
        self.address += 8192
        place = f'"{name or f"t{len(self.lines)}"}" at #{self.address if at is None else at}'
        return self.define(f"pto.tassign {place} {valid} : {type_}", type_)

    def view(self, memory="x", rows=2, columns=8, pitch=8, step=1, offset=0, order=""):
        type_ = f"!pto.view<{self.dtype}{order}>"
        shape = f"shape(#{rows}, #{columns}) strides(#{pitch}, #{step})"
        return self.define(
            f"pto.view %{memory}[#{offset}] {shape} : memref<{self.size}x{self.dtype}> -> {type_}", type_
        )

    def scalar(self, value, dtype=None):
        return self.define(f"arith.constant {value} : {dtype or self.dtype}", dtype or self.dtype)

    def op(self, mnemonic, *operands, attributes=""):
        """`mnemonic` may end in a mode, as in "tcmp LT"."""
        types = ", ".join(self.types[x] for x in operands)
        self.add(f"pto.{mnemonic} {', '.join(operands)} {attributes} : {types}", *[ALL] * self.is_ordered)
        return operands[0]

    def add(self, *lines):
        self.lines += [re.sub(r"#(-?\d+)", r"%c\1", line) for line in lines]

    def loaded(self, **tile):
        return self.op("tload", self.tile(**tile), self.view(rows=tile.get("rows", 2), columns=tile.get("columns", 8)))

    def source(self):
        body = "\n".join(self.lines)
        constants = "".join(f"%c{n} = arith.constant {n} : index\n" for n in set(re.findall(r"%c(-?\d+)", body)))
        memory = f"memref<{self.size}x{self.dtype}>"
        output = f", %y: {memory} {{pto.output}}" if "%y" in body else ""
        head = f"func.func @k(%x: {memory}{output}) attributes {{pto.cores = {self.cores}}}"
        return f"{head} {{\n{constants}{body}\nreturn\n}}"


def gather(k, index=0, dtype="i32", tmp="2x32", in_place=False):
    source = k.tile()
    indices = k.op("texpands", k.tile(dtype=dtype), k.scalar(index, dtype))
    k.op("tgather", source if in_place else k.tile(), source, indices, k.tile(dtype=dtype, capacity=tmp))


def transpose(k, source="2x32", tmp="16x16"):
    k.op("ttrans", k.tile(8, 2, "8x16"), k.tile(capacity=source), k.tile(1, 1, tmp))


def compare(k, mask="ui8", mask_bytes=1, capacity="2x64"):
    source = k.tile(capacity=capacity)
    k.op("tcmp LT", k.tile(columns=mask_bytes, dtype=mask), source, source)


def select(k):
    """By a mask that nothing has written."""
    source = k.loaded()
    return k.op("tsel", k.tile(), k.tile(columns=1, dtype="ui8"), source, source, k.tile(dtype="ui32"))


def add_to_rows(k, rows=2, tmp="256x8"):
    tile, column = k.tile(rows, 8, "256x8"), k.tile(rows, 1, "256x1", extra=", column_major")
    k.op("trowexpandadd", tile, tile, column, k.tile(1, 8, tmp))


def gather_blocks(k, offset, columns=64):
    k.op("texpands", k.tile(1, 8, dtype="i32", at=0, name="offsets"), k.scalar(offset, "i32"))
    k.op("tgatherb", k.tile(1, columns, "1x64"), k.tile(), k.tile(1, 8, dtype="ui32", at=0, name="offsets"))


def overwrite(k):
    first = k.loaded(at=0)
    k.loaded(at=128)
    k.op("tadd", k.tile(), first, first)


def add_twice(k):
    k.is_ordered, tile = False, k.tile()
    k.op("tadd", tile, tile, tile)
    k.op("tadd", tile, tile, tile)


def store_twice(k, between="", attributes=""):
    k.size = 16
    tile = k.loaded()
    k.is_ordered = False
    k.op("tstore", k.view("y"), tile, attributes=attributes)
    k.add(between)
    k.op("tstore", k.view("y"), tile, attributes=attributes)


def share_an_output(k):
    k.cores = 2
    store_twice(k, ALL)


def race(k):
    k.is_ordered = False
    k.op("tstore", k.view("y"), k.loaded())


def hold_flag_0(k):
    k.add("pto.set_flag V -> S, #0")
    transpose(k)
    k.add("pto.wait_flag V -> S, #0")


def tall(k):
    k.op(
        "tload",
        k.tile(8, 4096, "8x4096", 0, extra=", column_major"),
        k.view("x", 8, 4096, 1, 8, order=", column_major"),
    )


def far_apart(k):
    k.size = 2**31
    k.op("tload", k.tile(), k.view(pitch=2**30 + 8))


# The message, the chips that refuse it, how to make it, and any arguments of the kernel.
CASES = [
    (
        "'t0': 2x32xf32, 256 bytes\n  't1': 64x256xf32, 65536",
        [A2],
        lambda k: (k.tile(), k.tile(capacity="64x256", at=131072)),
    ),
    ("within the 253952 of", [A5], lambda k: k.tile(at=253952)),
    ("has the address 4, expected a multiple of 32", [A2, A5], lambda k: k.tile(at=4)),
    ("expected live tiles to be disjoint", [A2, A5], overwrite),
    ("has the valid extent 0, expected 1 to 2", [A2, A5], lambda k: k.tile(rows=0)),
    ("has the valid extent 33, expected 1 to 32", [A2, A5], lambda k: k.tile(columns=33)),
    ("a row of a row_major tile takes 20 bytes", [A2, A5], lambda k: k.tile(capacity="8x5")),
    ("a column of a column_major tile takes 8", [A2, A5], lambda k: k.tile(extra=", column_major")),
    ("has a view of 2x7, expected 2x8", [A2, A5], lambda k: k.op("tstore", k.view("y", columns=7), k.loaded())),
    ("has the stride 2 on its contiguous axis", [A2, A5], lambda k: k.op("tload", k.tile(), k.view(step=2))),
    ("has the pitch 0, expected 8", [A2, A5], lambda k: k.op("tload", k.tile(), k.view(pitch=0))),
    ("has the pitch 2147483648", [A2, A5], lambda k: k.op("tload", k.tile(), k.view(pitch=2**31))),
    ("leaves 4294967296 bytes between rows", [A2], far_apart),
    ("spans 16 elements from 49", [A2, A5], lambda k: k.op("tload", k.tile(), k.view(offset=49))),
    ("moves 4096 columns, expected fewer than 4096", [A2], tall, "f32", 32768),
    ("a capacity of 4096 rows", [A2], lambda k: k.loaded(capacity="4096x8")),
    ("and a column_major view", [A2, A5], lambda k: k.op("tload", k.tile(), k.view(order=", column_major"))),
    ("has elements of bf16", [A2], lambda k: k.op("tadd", k.tile(), k.tile(), k.tile()), "bf16"),
    (
        "is column_major, expected row",
        [A2, A5],
        lambda k: k.op("tadd", *[k.tile(8, 8, "8x8", extra=", column_major")] * 3),
    ),
    ("with the valid shape 1x8, expected 2x8", [A2, A5], lambda k: k.op("tmul", k.tile(), k.tile(), k.tile(rows=1))),
    (
        "has the element type 'f16', expected 'f32'",
        [A2, A5],
        lambda k: k.op("tsub", k.tile(), k.tile(), k.tile(dtype="f16")),
    ),
    ("converts i8 to f32, expected it to give f16", [A2, A5], lambda k: k.op("tcvt", k.tile(), k.tile(dtype="i8"))),
    ("rounds f32 to f16 by FLOOR", [A2, A5], lambda k: k.op("tcvt FLOOR", k.tile(dtype="f16"), k.tile())),
    ("has elements of i32", [A2, A5], lambda k: k.op("tdiv", k.tile(), k.tile(), k.tile()), "i32"),
    ("has elements of i32", [A2, A5], lambda k: k.op("texp", k.tile(), k.tile()), "i32"),
    ("has elements of f32", [A2, A5], lambda k: k.op("tand", k.tile(), k.tile(), k.tile())),
    ("has elements of f32", [A2, A5], lambda k: k.op("tshls", k.tile(), k.tile(), k.scalar(1.0))),
    ("tests i32 for LT, expected EQ", [A2], compare, "i32"),
    ("has the element type 'i8', expected 'ui8'", [A2, A5], lambda k: compare(k, mask="i8")),
    ("are 64 in whole repeats", [A2, A5], lambda k: compare(k, capacity="2x32")),
    ("has a mask with the valid shape 2x2, expected 2x1", [A2, A5], lambda k: compare(k, mask_bytes=2)),
    ("has elements of i8", [A2], select, "i8"),
    ("stores poison from row 0, column 0", [A2, A5], lambda k: k.op("tstore", k.view("y"), select(k))),
    ("expected column_major, with one column", [A2, A5], lambda k: k.op("trowexpandadd", *[k.tile()] * 4)),
    ("has a tmp of 32 bytes, expected at least 256", [A2], lambda k: add_to_rows(k, tmp="1x8")),
    ("has 256 rows, expected at most 255", [A2], lambda k: add_to_rows(k, rows=256)),
    ("with the valid shape 2x8, expected 1x8", [A2, A5], lambda k: k.op("tcolexpandmul", *[k.tile()] * 3)),
    ("with the valid shape 2x8, expected 1x8", [A2, A5], lambda k: k.op("tcolmax", k.tile(), k.tile())),
    ("has a tmp that overlaps", [A2], lambda k: k.op("trowmax", k.tile(columns=1), *[k.tile()] * 2)),
    ("makes rows of 32 bytes, expected a multiple of 256", [A2, A5], lambda k: gather_blocks(k, 0, columns=8)),
    ("has the offset 4, expected a multiple of 32", [A2, A5], lambda k: gather_blocks(k, 4)),
    ("has 256 as its index at row 0, column 0; expected 0 to 224", [A2, A5], lambda k: gather_blocks(k, 256)),
    ("has elements of i8", [A2], lambda k: gather(k, dtype="i16"), "i8"),
    ("has indices of i32, expected i16", [A5], gather, "i8"),
    ("has indices of i16, expected i32", [A2, A5], lambda k: gather(k, dtype="i16")),
    ("has 64 as its index at row 0, column 0", [A2, A5], lambda k: gather(k, 64)),
    ("a destination that overlaps an operand", [A2, A5], lambda k: gather(k, in_place=True)),
    ("has a tmp of 8 columns, expected 32", [A2], lambda k: gather(k, tmp="2x8")),
    ("has a tmp of 256 bytes, expected at least 512", [A2], lambda k: transpose(k, tmp="8x8")),
    ("has a source pitch of 8192 bytes", [A2], lambda k: (k.tile(), transpose(k, source="2x2048"))),
    ("uses flag 0 between V and S", [A2], hold_flag_0),
    ("has elements of i64", [A2, A5], lambda k: store_twice(k, attributes="{atomic_add}"), "i64"),
    ("has elements of i64", [A2], lambda k: k.op("texpands", k.tile(), k.scalar(1)), "i64"),
    ("has elements of bf16", [A2, A5], lambda k: k.op("trowsum", k.tile(columns=1), k.tile(), k.tile()), "bf16"),
    ("would fill one run", [A2], lambda k: k.op("texpands", k.tile(extra=", valid = 2x8"), k.scalar(1.0))),
    ("whose pad value is null", [A2, A5], lambda k: k.op("tfillpad", k.tile(), k.tile())),
    ("runs with the vector_mask that the last", [A2, A5], lambda k: (k.add("pto.reset atomic_mode"), add_twice(k))),
    ("runs with the load_loops that the last", [A5], lambda k: (k.add("pto.reset vector_mask"), k.loaded())),
    ("has no such register", [A2], lambda k: k.add("pto.reset load_loops")),
    (
        "runs with the atomic_mode that the last",
        [A2, A5],
        lambda k: (k.add("pto.reset vector_mask"), k.op("tstore", k.view("y"), k.tile())),
    ),
    ("has the id 8, expected 0 to 7", [A2, A5], lambda k: k.add("pto.set_flag V -> S, #8")),
    ("again, expected a 'pto.wait_flag'", [A2, A5], lambda k: k.add(*["pto.set_flag V -> S, #1"] * 2)),
    ("waits for ever", [A2, A5], lambda k: k.add("pto.wait_flag V -> S, #1")),
    ("leaves its flag set", [A2, A5], lambda k: k.add("pto.set_flag V -> S, #1")),
    ("'pto.tstore' op on MTE3 reads bytes of 't1' that 'pto.tload' on MTE2 may still be writing", [A2, A5], race),
    ("expected a barrier on V", [A2], add_twice),
    ("orders that pipe itself", [A5], lambda k: k.add("pto.barrier V")),
    ("expected a barrier on MTE3", [A2, A5], store_twice),
    ("expected one core to own it", [A2, A5], share_an_output),
    ("stores poison from row 0, column 0", [A2, A5], lambda k: k.op("tstore", k.view("y"), k.tile())),
    ("never stores element 16", [A2, A5], lambda k: k.op("tstore", k.view("y"), k.loaded())),
    ("expected one that has pto.output", [A2, A5], lambda k: k.op("tstore", k.view(), k.loaded())),
    ("expected a loop that ends", [A2], lambda k: k.add(f"scf.for %i = #0 to #{2**62} step #1 {{}}")),
    ("divides by zero", [A2, A5], lambda k: k.add("%q = arith.divsi #1, #0 : index")),
    ("is in a kernel", [A2, A5], lambda k: k.add(f"%q = arith.negf {k.scalar(1.0)} : f32")),
]
# The other chip has no such rule, but refuses these for another reason.
NOT_LEGAL_ELSEWHERE = ["within the 253952", "has indices of i32", "has a source pitch", "a loop that ends"]


class Rules(CliTest):
    def test_each_is_enforced_on_its_chips_alone(self):
        for chip in [A2, A5]:
            cases = [c for c in CASES if chip in c[1] or not any(text in c[0] for text in NOT_LEGAL_ELSEWHERE)]
            for message, chips, make, *arguments in cases:
                kernel = Kernel(*arguments)
                make(kernel)
                command = ["opforge-opt", f"--pto-verify=target={chip}"]
                result = subprocess.run(command, input=kernel.source(), capture_output=True, text=True, check=False)
                with self.subTest(message, chip=chip):
                    self.assertEqual(result.returncode, int(chip in chips), result.stderr)
                    self.assertIn(message if chip in chips else "", result.stderr)

    def simulate(self, kernel, chip=A2):
        x = np.arange(kernel.size, dtype="f4")
        return self.run_graph(kernel.source(), x, flags=[f"--target={chip}", "--simulate"]).tolist()

    def test_a_load_writes_only_to_the_end_of_a_block(self):
        def padded(columns, pad):
            k = Kernel(size=columns)
            k.loaded(rows=1, columns=3, at=0, name="row", extra=f", pad = {pad}")
            k.op("tstore", k.view("y", 1, columns, 32), k.tile(1, columns, at=0, name="row"))
            Path("kernel.mlir").write_text(k.source())
            return k

        self.assertEqual(self.simulate(padded(8, "max")), [0, 1, 2] + [np.inf] * 5)
        for columns, pad, column in [(9, "zero", 8), (8, "null", 3)]:
            padded(columns, pad)
            self.refuses(f"poison from row 0, column {column}", "opforge-opt", "kernel.mlir", "--pto-verify")

    def test_fillpad_trusts_a_load_of_the_same_pad_value(self):
        k = Kernel(size=32)
        source = k.loaded(rows=1, columns=3, extra=", pad = zero")
        k.op("tstore", k.view("y", 2, 16, 16), k.op("tfillpad", k.tile(2, 16, "2x16", extra=", pad = min"), source))
        self.assertEqual(self.simulate(k), [0, 1, 2] + [-np.inf] * 29)

        k = Kernel(size=8)
        source = k.op("texpands", k.tile(1, 3, extra=", pad = zero"), k.scalar(1.0))
        k.op("tstore", k.view("y", 1), k.op("tfillpad", k.tile(1, 8, extra=", pad = zero"), source))
        self.assertEqual(self.simulate(k, A5), [1] * 3 + [0] * 5)
        self.refuses("poison from row 0, column 3", "opforge-opt", "graph.mlir", "--pto-verify")

    def test_row_sums_and_atomic_stores(self):
        k = Kernel(size=16)
        rows = k.loaded()
        k.op("tstore", k.view("y"), rows)
        sums = k.op("trowsum", k.tile(columns=1), rows, k.tile())
        k.op("tstore", k.view("y", columns=1, offset=1), sums, attributes="{atomic_add}")
        self.assertEqual(self.simulate(k), [0, 1 + 28, *range(2, 9), 9 + 92, *range(10, 16)])


if __name__ == "__main__":
    unittest.main()
