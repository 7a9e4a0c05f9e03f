# No output replaces a file that the user did not mean to lose, and none is left half made.
# RUN: %python %s
import os
import shutil
import signal
import subprocess
import time
import unittest
from pathlib import Path

import numpy as np
import onnx
from cli import SOURCE, identity
from models import ModelTest, model, node

TYPE = "tensor<2xf32>"


def snapshot():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def chain(length):
    body = "\n".join(f"%v{index + 1} = npu.neg %v{index} : {TYPE} -> {TYPE}" for index in range(length))
    return f"func.func @main(%v0: {TYPE}) -> {TYPE} {{\n{body}\nreturn %v{length} : {TYPE}\n}}"


class Outputs(ModelTest):
    def refuses_and_changes_nothing(self, message, *arguments):
        before = snapshot()
        self.refuses(message, "opforge", *arguments)
        self.assertEqual(snapshot(), before)

    def test_the_model_and_its_weights(self):
        weights = {"w": np.ones(512, "f4"), "unused": np.ones(512, "f4")}
        proto = model([node("Add", "x, w", "y")], {"x": [512]}, ["y"], weights)
        onnx.save(proto, "m.onnx", save_as_external_data=True, all_tensors_to_one_file=False)
        os.symlink("w", "link")
        commands = [
            ["import", "-o"],
            ["shapes", "-o"],
            ["compile", "-o"],
            ["compile", "--emit=pto", "--target=ascend910b", "-o"],
            ["run", "--random-inputs", "--output"],
        ]
        for command, *flags in commands:
            self.refuses_and_changes_nothing("it is the graph's own file", command, "m.onnx", *flags, "./m.onnx")
            for path in ["w", "link", "unused"]:
                self.refuses_and_changes_nothing("it is the model's external data", command, "m.onnx", *flags, path)

    def test_a_target_and_an_expected_result(self):
        Path("g.mlir").write_text(identity(TYPE))
        shutil.copy(SOURCE / "tiling/targets/ascend910b.json", "chip.json")
        np.save("y.npy", np.ones(2, "f4"))
        run = ["run", "g.mlir", "--random-inputs"]
        self.refuses_and_changes_nothing("it is the target", *run, "--target=chip.json", "--output=chip.json")
        self.refuses_and_changes_nothing("it is an expected result", *run, "--expect=y.npy", "--output=y.npy")
        self.succeeds("opforge", *run, "--input=y.npy", "--output=y.npy")

    def test_a_header(self):
        Path("g.mlir").write_text(identity(TYPE))
        for _ in range(2):
            self.succeeds("opforge", "compile", "g.mlir", "-o", "libnet.so")
        Path("net.h").write_text("// Mine.\n")
        self.refuses_and_changes_nothing("opforge did not write it", "compile", "g.mlir", "-o", "libnet.so")

    def test_a_dump_replaces_only_a_dump(self):
        Path("g.mlir").write_text(chain(2))
        run = ["run", "g.mlir", "--random-inputs"]
        for _ in range(2):
            self.succeeds("opforge", *run, "--dump=d")
        self.refuses_and_changes_nothing("it is an input", *run, "--input=v0=d/v2.npy", "--dump=d")
        for name in ["v2.npy", "index.json"]:
            Path(name).write_text("{}")
            self.refuses_and_changes_nothing(f"{name}': it exists, and is not from a dump", *run, "--dump=.")

    def test_a_dump_that_is_cut_short_leaves_nothing(self):
        length = 1500
        Path("g.mlir").write_text(chain(length))
        # Opening it blocks, once the whole dump is written.
        os.mkfifo("pipe")
        command = ["opforge", "run", "g.mlir", "--random-inputs", "--dump=d"]
        for number in [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]:
            with subprocess.Popen(
                [*command, "--output=pipe"], preexec_fn=lambda n=number: signal.signal(n, signal.SIG_DFL)
            ) as process:
                while process.poll() is None and len(list(Path("d").glob(".*"))) <= length:
                    time.sleep(0.05)
                process.send_signal(number)
            self.assertEqual((process.returncode, os.listdir("d")), (-number, []))

        reader, writer = os.pipe()
        os.close(reader)
        result = subprocess.run([*command, "--output=-"], stdout=writer, check=False)
        self.assertEqual((result.returncode, os.listdir("d")), (-signal.SIGPIPE, []))


unittest.main()
