# Tile programs have all the synchronisation that they need, and no more.
# RUN: %python %s
import json
import re
import subprocess
import unittest
from pathlib import Path

from chip import SMALL_CHIP, ChipTest
from routes import Graph


class Synchronisation(ChipTest):
    def lower(self, source, target="ascend910b"):
        passes = ["--npu-fuse", "--npu-tile", "--npu-lower-to-pto"]
        return self.transform(source, *(f"{name}=target={target}" for name in passes))

    def test_deleting_any_synchronisation_is_caught(self):
        g = Graph(dynamic=False)
        x = g.numbers("f16", [12, 3, 40, 40])
        g.check(g.op("pad_v3", x, g.indices([0, 0, 0, 0, 0, 0, 2, 0]), mode="reflect"))
        g.check(g.op("pad_v3_grad", x, g.indices([0, 0, 0, 0, 0, 0, 2, 0]), mode="reflect"))
        g.check(g.op("constant_pad_nd", x, pad=[1, 0]), g.op("trans_data", x, src_format="NCHW", dst_format="5HD"))
        g.check(g.op("sub", x, g.numbers("f16", [3, 1, 1])))
        g.check(g.op("mat_mul", *(g.numbers("f16", shape) for shape in [[48, 600], [600, 96]])))
        one_cube = SMALL_CHIP["cube"] | {"cores": 1, "l0c_bytes": 4096}
        Path("small.json").write_text(json.dumps(SMALL_CHIP | {"cores": 1, "cube": one_cube}))
        kernels = re.findall(r"^  func.func .*?^  }$", self.lower(g.source(), "small.json"), re.MULTILINE | re.DOTALL)
        self.assertEqual(len(kernels), 6)

        # Each flag alone, each set with the wait after it, and each barrier.
        mutants = []
        for lines in map(str.splitlines, kernels):
            for index, line in enumerate(lines):
                if re.search("pto.(set_flag|wait_flag|barrier)", line):
                    mutants.append((line, lines[:index] + lines[index + 1 :]))
                if "set_flag" in line and lines[index + 1] == line.replace("set_", "wait_"):
                    mutants.append((f"{line} and its wait", lines[:index] + lines[index + 2 :]))
        self.assertGreater(len(mutants), 100)
        command = ["opforge-opt", "--pto-verify=target=small.json", "--split-input-file"]
        text = "\n// -----\n".join("\n".join(lines) for _, lines in mutants)
        result = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
        parts = result.stdout.split("// -----")
        self.assertEqual([what for (what, _), part in zip(mutants, parts, strict=True) if part.strip()], [])
        errors = [line for line in result.stderr.splitlines() if ": error: " in line]
        self.assertEqual([line for line in errors if line.count("'pto.") < 2], [])


if __name__ == "__main__":
    unittest.main()
