# The installed tree works after it has been moved, and other projects build against it.
# RUN: %python %s
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from cli import BUILD, SOURCE
from manual import PAGES_THAT_BUILD, ManualTest

MLIR_INCLUDE = os.environ["MLIR_INCLUDE_DIR"]


class Installed(ManualTest):
    @classmethod
    def setUpClass(cls):
        folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        subprocess.run(["cmake", "--install", BUILD, "--prefix", folder / "first"], check=True, capture_output=True)
        cls.prefix = (folder / "first").rename(folder / "moved")
        cls.include = cls.prefix / "include"

    def test_the_manuals_projects_build_and_run(self):
        self.run_sessions(PAGES_THAT_BUILD, self.prefix)

    def test_compiles_a_library_against_its_own_runtime(self):
        self.succeeds(self.prefix / "bin/opforge", "compile", SOURCE / "docs/examples/pad.mlir", "-o", "libpad.so")
        self.succeeds("cc", "-fsyntax-only", "-I", self.include, "pad.h")
        self.assertNotIn(str(BUILD), self.succeeds("ldd", "./libpad.so"))

    def test_nothing_leads_back_to_the_checkout(self):
        for path in self.prefix.rglob("*"):
            if path.is_symlink():
                self.assertTrue(path.resolve().is_relative_to(self.prefix), path)
            elif path.is_file():
                text = path.read_bytes()
                if text.startswith(b"\x7fELF"):
                    text = self.succeeds("ldd", path).encode()
                    self.assertNotIn(b"not found", text, path)
                for folder in [SOURCE, BUILD]:
                    self.assertNotIn(bytes(folder) + b"/", text, path)

    def test_each_header_compiles_alone(self):
        headers = sorted(self.include.rglob("*.h"))
        lower = [header for header in headers if header.parent.name != "ops"]
        self.assertIn(self.include / "opforge/registry/Plugin.h", lower)
        compile_ = [os.environ["OPFORGE_CXX"], "-std=c++20", "-fsyntax-only", "-I", self.include, "-x", "c++"]
        prelude = shutil.copy(SOURCE / "tests/lit/Inputs/Prelude.h", ".")
        self.succeeds(os.environ["OPFORGE_CXX"], "-std=c++20", "-x", "c++-header", prelude, "-o", "Prelude.h.gch")
        compile_ += ["-include", prelude]
        self.succeeds(*compile_, *lower)
        self.succeeds(*compile_, "-isystem", MLIR_INCLUDE, *(header for header in headers if header not in lower))

    def test_definitions_are_complete(self):
        ops = self.include / "opforge/ops/Ops.td"
        generated = self.succeeds("mlir-tblgen", "-gen-op-decls", "-I", self.include, "-I", MLIR_INCLUDE, ops)
        self.assertIn("class PadV3Op", generated)

    def configure(self, request, *flags):
        Path("CMakeLists.txt").write_text(
            f"""cmake_minimum_required(VERSION 3.25)
            project(user CXX)
            find_package(Opforge {request})
            foreach(name Rules Runtime Compiler)
              if(TARGET Opforge::${{name}})
                message("has ${{name}}")
              endif()
            endforeach()"""
        )
        command = [
            "cmake",
            "-GNinja",
            "--no-warn-unused-cli",
            "-B",
            "build",
            f"-DCMAKE_PREFIX_PATH={self.prefix}",
            *flags,
        ]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        return result.returncode, " ".join(result.stderr.split())

    def test_only_the_compiler_needs_mlir(self):
        status, printed = self.configure("0.1 REQUIRED")
        self.assertEqual((status, printed), (0, "has Rules has Runtime has Compiler"))
        hidden = "-DCMAKE_DISABLE_FIND_PACKAGE_MLIR=ON"
        for request in ["COMPONENTS Runtime", "COMPONENTS Rules OPTIONAL_COMPONENTS Compiler"]:
            self.assertEqual(self.configure(f"REQUIRED {request}", hidden), (0, "has Rules has Runtime"))
        for request, message in [("", "expected MLIR 22.1"), ("Rulez", "There is no component 'Rulez'")]:
            status, printed = self.configure(f"REQUIRED {request}", hidden)
            self.assertEqual(status, 1)
            self.assertIn(message, printed)


unittest.main()
