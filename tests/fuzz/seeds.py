"""Writes each fuzzer's first inputs into FOLDER/<fuzzer>/.

Usage: seeds.py FOLDER
"""

import random
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
from cann import Tensor, blocked, serialize

SOURCE = Path(__file__).resolve().parents[2]
TEXTS = {
    "dim": [
        "(a + 2 * b - 1) // 3 + a % 4",
        "min(a, 16) * max(b, c) - -a // (c + 1)",
        "a * b == 64 and c >= 1 or a % 2 != 0",
        "batch=1..32",
    ],
    "type": [
        "tensor<1x2x4x?x16xf16, #npu.layout<NC1HWC0, c0 = 16, origin = NCHW [1, 17, 4, ?]>>",
        "tensor<9x1x16x8xf32, #npu.layout<FRACTAL_Z, c0 = 8, groups = 2, origin = HWCN [3, 3, 2, 4]>>",
        "tensor<2x1x16x32xi8, #npu.layout<FRACTAL_NZ, c0 = 32, origin = ND [5, 40]>>",
        "!pto.tile<64x64xf32, valid = 60x?, column_major, pad = max>",
        "!pto.view<f16, column_major>",
    ],
}


def write_cann_dumps(folder):
    image = np.ones((1, 3, 2, 2), "f2")
    tensors = [
        Tensor(image, "NCHW"),
        Tensor(image, "NHWC", (1, 2, 3, 2), ("relu", 0, "NCHW")),
        Tensor(blocked(image, 4), "NC1HWC0", image.shape),
        Tensor(np.ones((1, 1, 16, 4), "i1"), "FRACTAL_NZ", (5, 3)),
        Tensor(np.ones((1, 1, 16, 4), "f2"), "FRACTAL_Z", (4, 1, 1, 1), groups=4),
    ]
    for index, tensor in enumerate(tensors):
        (folder / f"seed{index}").write_bytes(serialize("op", [tensor], tensors[: index % 2]))


def main(root):
    for name in ["cann", "dim", "type", "npy", "graph", "onnx"]:
        (root / name).mkdir(parents=True, exist_ok=True)
    for name, texts in TEXTS.items():
        for index, text in enumerate(texts):
            (root / name / f"seed{index}").write_text(text)
    write_cann_dumps(root / "cann")
    shutil.copytree(SOURCE / "tiling/targets", root / "target", dirs_exist_ok=True)
    for index, dtype in enumerate(["<f4", ">i2", "u1", "?", "V2", ">c8"]):
        with (root / f"npy/seed{index}").open("wb") as file:
            array = np.zeros((2, 3, 4)[index % 4 :], dtype, "CF"[index % 2])
            np.lib.format.write_array(file, array, (index % 3 + 1, 0))
    for index in range(100):
        (root / f"graph/seed{index}").write_bytes(random.Random(index).randbytes(160))
    subprocess.run([sys.executable, SOURCE / "docs/examples/patches.py"], cwd=root / "onnx", check=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
