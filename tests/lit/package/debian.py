# The Debian package has everything, declares what it needs, and runs when unpacked.
# RUN: %python %s
import unittest
from pathlib import Path

from cli import BUILD, SOURCE, CliTest


class Debian(CliTest):
    def test_package(self):
        self.succeeds("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", Path.cwd())
        (package,) = Path().glob("opforge_*.deb")

        field = self.succeeds("dpkg-deb", "--field", package, "Depends")
        depends = {entry.split()[0] for entry in field.split(",")}
        libraries = {"libc6", "libstdc++6", "libmlir-22", "libhwy1", "libdnnl2"}
        self.assertLessEqual(libraries | {"libfmt-dev", "libmlir-22-dev", "llvm-22-dev", "gcc"}, depends)
        self.assertRegex(field, "libgomp")
        self.assertRegex(field, "libspdlog[0-9]")
        self.assertNotRegex(field, "opforge|gtest|benchmark")

        self.succeeds("dpkg-deb", "--extract", package, "root")
        names = {path.name for path in Path("root/usr").rglob("*")}
        libraries = {f"libOpforge{name}.so.0" for name in ["Rules", "Runtime", "Compiler"]}
        self.assertLessEqual(libraries | {"opforge-opt", "OpforgePlugin.so", "OpforgeConfig.cmake", "CApi.h"}, names)
        self.assertFalse(names & {"Executor.h", "Adapter.h", "LaunchOps.h", "Pad.h", "sound.so"})
        printed = self.succeeds("root/usr/bin/opforge", "run", SOURCE / "docs/examples/halo.mlir")
        self.assertIn("padded: f32[3, 7]", printed)


unittest.main()
