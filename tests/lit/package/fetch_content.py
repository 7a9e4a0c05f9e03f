# Another project fetches opforge from a git URL and builds the rules alone, with no other dependency in sight.
# RUN: %python %s
import json
import os
import shutil
import unittest
from pathlib import Path

from cli import SOURCE, CliTest

HIDDEN = ["MLIR", "LLVM", "hwy", "OpenMP", "ONNX", "Protobuf", "dnnl", "GTest", "benchmark"]


class FetchContent(CliTest):
    def test_rules_alone(self):
        # A repository of the files as they are now, committed or not.
        origin = Path("origin").absolute()
        for folder in ["registry", "infershape", "tiling", "tools/cmake"]:
            shutil.copytree(SOURCE / folder, origin / folder)
        shutil.copy(SOURCE / "CMakeLists.txt", origin)
        git = ["git", "-C", origin, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        for arguments in [["init", "--initial-branch=main"], ["add", "."], ["commit", "--message=All"]]:
            self.succeeds(*git, *arguments)

        Path("faster.cmake").write_text(f"""function(precompile)
            foreach(layer registry infershape tiling)
              target_precompile_headers(opforge-${{layer}} PRIVATE "{SOURCE}/tests/lit/Inputs/Prelude.h")
            endforeach()
          endfunction()
          cmake_language(DEFER CALL precompile)""")
        self.succeeds(
            *["cmake", "-GNinja", "-S", SOURCE / "docs/examples/rules", "-B", "build"],
            f"-DOPFORGE_URL={origin.as_uri()}",
            f"-DCMAKE_CXX_COMPILER={os.environ['OPFORGE_CXX']}",
            "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
            f"-DCMAKE_PROJECT_opforge_INCLUDE={Path.cwd()}/faster.cmake",
            *(f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in HIDDEN),
        )
        self.succeeds("cmake", "--build", "build")
        shutil.rmtree(origin)
        self.assertEqual(self.succeeds("build/plan-pad"), "f16[64, 58, 58] on 48 cores\n")
        self.assertNotRegex(self.succeeds("ldd", "build/plan-pad"), "LLVM|MLIR|hwy|omp|onnx|dnnl")

        # None of our flags, tests or install rules reach the project.
        commands = json.loads(Path("build/compile_commands.json").read_text())
        (own,) = (entry["command"] for entry in commands if entry["file"].endswith("PlanPad.cpp"))
        self.assertNotRegex(own, " -(W|O|fPI)")
        self.assertEqual(list(Path("build").glob("_deps/opforge-build/**/CTestTestfile.cmake")), [])
        self.succeeds("cmake", "--install", "build", "--prefix", "installed")
        self.assertFalse(Path("installed").exists())


unittest.main()
