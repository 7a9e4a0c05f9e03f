"""Seeded random graphs in which blocked tensors travel under types that may not say so."""

import random

import numpy as np

PLAIN = "NCHW"
BLOCKED = ["NC1HWC0", "NC1HWC0", "FRACTAL_Z", "FRACTAL_NZ"]


def storage_of(origin, format_, c0):
    n, c, h, w = origin
    blocks = lambda size, block: -(-size // block)  # noqa: E731
    return {
        PLAIN: [n, c, h, w],
        "NC1HWC0": [n, blocks(c, c0), h, w, c0],
        "FRACTAL_Z": [blocks(c, c0) * h * w, blocks(n, 16), 16, c0],
        "FRACTAL_NZ": [n, c, blocks(w, c0), blocks(h, 16), 16, c0],
    }[format_]


class BlockedGraph:
    """Passes one tensor through a chain of steps. Each result is a question about it, or its elements."""

    def __init__(self, seed, steps=6):
        self.random = random.Random(seed)
        self.origin = [self.random.randint(1, 3), self.random.choice([3, 4, 5]), 2, self.random.randint(1, 3)]
        self.input = (np.arange(np.prod(self.origin), dtype="f4") % 7 - 3).reshape(self.origin)
        self.format, self.c0 = PLAIN, 4
        self.lines, self.functions, self.results, self.count = [], [], [], 0
        self.value, self.type = "%x", self.some_type(0)
        self.parameter = self.type
        makers = [getattr(self, name) for name in dir(self) if name.startswith("make_")] + [self.make_call]
        self.make_conversion()
        for _ in range(steps):
            self.random.choice(makers)()
            if self.random.random() < 0.3:
                self.results += self.questions(self.lines)
        self.results.append(self.elements(self.lines))

    def source(self):
        names, types = (", ".join(column) for column in zip(*self.results, strict=True))
        body = "\n".join([*self.lines, f"return {names} : {types}"])
        return "\n".join([*self.functions, f"func.func @main(%x: {self.parameter}) -> ({types}) {{\n{body}\n}}"])

    def some_type(self, unranked=0.25):
        if self.random.random() < unranked:
            return "tensor<*xf32>"
        open_ = self.random.choice([0, 0, 0.4])
        sizes = storage_of(self.origin, self.format, self.c0)
        return "tensor<" + "".join("?x" if self.random.random() < open_ else f"{size}x" for size in sizes) + "f32>"

    def define(self, lines, text):
        self.count += 1
        lines.append(f"%v{self.count} = {text}")
        return f"%v{self.count}"

    def apply(self, mnemonic, attributes=""):
        result = self.some_type()
        text = f'"npu.{mnemonic}"({self.value}) {{{attributes}}} : ({self.type}) -> {result}'
        self.value, self.type = self.define(self.lines, text), result

    def questions(self, lines):
        return [
            (self.define(lines, f'"npu.{mnemonic}"({self.value}) : ({self.type}) -> {type_}'), type_)
            for mnemonic, type_ in [("rank", "tensor<i32>"), ("size", "tensor<i32>"), ("shape", "tensor<?xi32>")]
        ]

    def elements(self, lines):
        claim = ", origin_shape = array<i64: -1, -1, -1, -1>" * (self.format != PLAIN and self.random.random() < 0.3)
        attributes = f'src_format = "{self.format}", dst_format = "{PLAIN}"{claim}'
        text = f'"npu.trans_data"({self.value}) {{{attributes}}} : ({self.type}) -> tensor<*xf32>'
        return self.define(lines, text), "tensor<*xf32>"

    def make_conversion(self):
        source, self.format = self.format, self.random.choice([PLAIN, *BLOCKED, *BLOCKED])
        c0 = ""
        if self.format != PLAIN:
            self.c0 = self.random.choice([2, 4])
            c0 = f", c0 = {self.c0}"
        self.apply("trans_data", f'src_format = "{source}", dst_format = "{self.format}"{c0}')

    def make_arithmetic(self):
        self.apply(self.random.choice(["neg", "relu", "exp"]))

    def make_identity(self):
        self.apply(*self.random.choice([("constant_pad_nd", "pad = array<i64: 0, 0>"), ("cast", "dst_type = f32")]))

    def make_cast(self):
        result = self.some_type(0 if "*" in self.type else 0.25)
        self.value, self.type = self.define(self.lines, f"tensor.cast {self.value} : {self.type} to {result}"), result

    def make_branch(self):
        truth = self.define(self.lines, "arith.constant true")
        yielded = f"{{ scf.yield {self.value} : {self.type} }}"
        self.value = self.define(self.lines, f"scf.if {truth} -> {self.type} {yielded} else {yielded}")

    def make_call(self):
        """The callee hands the tensor back, with what it found out."""
        outer, self.value, body = self.value, "%t", []
        answers = [("%t", self.type), *self.questions(body), self.elements(body)]
        names, types = (", ".join(column) for column in zip(*answers, strict=True))
        name, visibility = f"@f{len(self.functions)}", self.random.choice(["", "private"])
        text = "\n".join([*body, f"return {names} : {types}"])
        self.functions.append(f"func.func {visibility} {name}(%t: {self.type}) -> ({types}) {{\n{text}\n}}")
        self.count += 1
        self.lines.append(f"%v{self.count}:{len(answers)} = func.call {name}({outer}) : ({self.type}) -> ({types})")
        self.results += [(f"%v{self.count}#{index}", type_) for index, (_, type_) in enumerate(answers)][1:]
        self.value = f"%v{self.count}#0"
