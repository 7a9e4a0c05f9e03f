# Each op has its entry's operands, results and attributes, even where ODS restates them.
# RUN: %python %s
import json
import os
import re
import unittest

from cli import BUILD, SOURCE, CliTest

# These are reached through npu.custom. For most, ODS would need an attribute to tell two optional inputs apart.
WITHOUT_A_CLASS = {
    "CommonGRU",
    "CommonLSTM",
    "CommonRNN",
    "MatMulInteger",
    "PackNibbles",
    "UnpackNibbles",
    "WideMatMul",
}


class Agreement(CliTest):
    def test_every_operator(self):
        includes = [BUILD / "include/ops", BUILD / "include/generated", *os.environ["MLIR_INCLUDE_DIR"].split(";")]
        flags = [f"-I{folder}" for folder in includes]
        records = json.loads(self.succeeds("llvm-tblgen", "--dump-json", *flags, SOURCE / "ops/Ops.td"))
        declared = {}
        for name in records["!instanceof"]["Npu_Operator"]:
            op = records[name]
            inputs, attributes = [], {}
            for constraint, argument in op["arguments"]["args"]:
                record = records[constraint["def"]]
                if "Attr" not in record["!superclasses"]:
                    inputs.append((argument, *(kind in record["!superclasses"] for kind in ["Optional", "Variadic"])))
                elif record["defaultValue"]:
                    attributes[argument] = json.loads(record["defaultValue"])
                else:
                    attributes[argument] = "optional" if record["isOptional"] else "required"
            outputs = [result for _, result in op["results"]["args"]]
            operator = re.search(r'getOperatorName\(\) \{ return "(\w+)"', op["extraClassDeclaration"])[1]
            declared[operator] = (op["summary"], inputs, attributes, outputs)

        registered = {}
        for op in json.loads(self.succeeds("opforge", "ops", "--json"))["ops"]:
            if op["summary"].endswith("(shapes only)") or op["name"] in WITHOUT_A_CLASS:
                continue
            attributes = {}
            for attribute in op["attributes"]:
                # ODS has no defaults for attributes of several types, or for lists.
                has_default = attribute["default"] is not None and attribute["kind"] in ("bool", "int", "string")
                presence = "required" if attribute["required"] else "optional"
                attributes[attribute["name"]] = attribute["default"] if has_default else presence
            inputs = [(operand["name"], operand["optional"], operand["variadic"]) for operand in op["inputs"]]
            registered[op["name"]] = (op["summary"], inputs, attributes, op["outputs"])
        self.maxDiff = None
        self.assertEqual(declared, registered)


unittest.main()
