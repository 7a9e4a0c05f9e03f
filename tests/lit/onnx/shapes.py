# What `opforge shapes` says of a model, and what it writes back.
# RUN: %python %s
import json
import subprocess
import unittest

import numpy as np
import onnx
from models import ModelTest, code, declare, graph, model, node, save


def evaluate(dim, **sizes):
    return eval(dim, {}, sizes) if isinstance(dim, str) else dim


def size_of(x, axis, name):
    return [node("Shape", x, name, start=axis, end=axis + 1)]


class Shapes(ModelTest):
    def test_a_slice_of_an_open_dim_is_clamped(self):
        proto = model([node("Slice", "x, from, to", "y")], {"x": ["N"]}, ["y"], {"from": [-5], "to": [2**63 - 1]})
        (size,) = self.shapes(proto)["y"]
        self.assertEqual([evaluate(size, N=n) for n in range(8)], [min(n, 5) for n in range(8)])

    def test_broadcasting_is_not_equality(self):
        nodes = [node("Add", f"n, {other}", f"with_{other}") for other in ["one", "m"]]
        nodes.append(node("Add", "k, three", "with_three"))
        inputs = {"n": ["N"], "m": ["M"], "k": ["K"], "one": [1], "three": [3]}
        shapes = self.shapes(model(nodes, inputs, ["with_m"]))
        self.assertEqual([shapes[name] for name in ["with_one", "with_three", "k"]], [["N"], [3], ["K"]])
        pairs = [(1, 4), (4, 1), (0, 1), (1, 0)]
        self.assertEqual([evaluate(shapes["with_m"][0], N=n, M=m) for n, m in pairs], [4, 4, 0, 0])

    def test_squeezing_every_axis_of_an_open_shape_leaves_the_rank_unknown(self):
        self.assertIsNone(self.shapes(model([node("Squeeze", "x", "y")], {"x": ["N", 3, 1, 1]}, ["y"]))["y"])

    def test_symbols_divide_back_out(self):
        nodes = [node("Reshape", "x, rows", "flat"), *size_of("x", 0, "a"), node("Concat", "a, rows", "back", axis=0)]
        proto = model([*nodes, node("Reshape", "flat, back", "y")], {"x": ["A", "B", 2, 3]}, ["y"], {"rows": [-1, 6]})
        self.assertEqual(self.shapes(proto)["y"], ["A", "B", 6])

    def test_float_arithmetic_on_sizes_is_followed_where_it_is_exact(self):
        formulas = {
            "halved": ("Mul", 0.5, "Floor"),
            "thirds": ("Div", 3, "Ceil"),
            "shifted": ("Add", 2.75, "Identity"),
            "clipped": ("Clip", 8, "Identity"),
            "tenths": ("Mul", 0.1, "Floor"),
        }
        nodes = [*size_of("x", 0, "n"), node("Cast", "n", "real", to=code(np.float32))]
        for name, (op, _, rounding) in formulas.items():
            nodes += [
                node(op, f"real, {name}_by", f"{name}_exact"),
                node(rounding, f"{name}_exact", f"{name}_whole"),
                node("Concat", f"{name}_whole, one", f"{name}_pair", axis=0),
                node("Cast", f"{name}_pair", f"{name}_sizes", to=code(np.int64)),
                node("ConstantOfShape", f"{name}_sizes", name),
            ]
        nodes.append(node("Range", "zero, real, one", "counted"))
        constants = {f"{name}_by": np.float32(by) for name, (_, by, _) in formulas.items()}
        constants |= {"one": np.ones(1, np.float32), "zero": np.float32(0)}
        names = [*formulas, "counted"]
        proto = model(nodes, {"x": ["N"]}, names, constants)
        shapes = self.shapes(proto)
        self.assertEqual(shapes.pop("tenths"), ["tenths_sizes_at0", 1])
        for n in [0, 7, 30]:
            results = self.run_model(proto, {"x": np.zeros(n, np.float32)})
            for name in shapes.keys() & results.keys():
                self.assertEqual([evaluate(dim, N=n) for dim in shapes[name]], list(results[name].shape), name)
        self.assertIn("N <= 4194301", self.succeeds("opforge", "shapes", "model.onnx"))

    def test_a_size_that_stays_a_float_is_not_bounded(self):
        nodes = [node("Size", "x", "n"), node("Cast", "n", "real", to=code(np.float32)), node("Div", "x, real", "y")]
        self.assertNotIn("must meet", self.succeeds("opforge", "shapes", save(model(nodes, {"x": ["N"]}, ["y"]))))

    def test_small_constants_are_computed(self):
        nodes = [node("Sqrt", "area", "side"), node("Cast", "side", "sizes", to=code(np.int64))]
        proto = model([*nodes, node("ConstantOfShape", "sizes", "y")], {}, ["y"], {"area": np.float32([49, 10])})
        self.assertEqual(self.shapes(proto)["y"], [7, 3])

    def test_branches_of_two_ranks(self):
        branches = {
            "then_branch": graph([node("Neg", "x", "whole")], {}, ["whole"]),
            "else_branch": graph([node("ReduceSum", "x", "sum", keepdims=0)], {}, ["sum"]),
        }
        proto = model([node("If", "flag", "y", **branches)], {"flag": np.array([True]), "x": [2, 3]}, ["y"])
        shapes = self.shapes(proto)
        self.assertEqual([shapes[name] for name in ["whole", "sum", "y"]], [[2, 3], [], None])
        x = np.ones((2, 3), np.float32)
        self.assert_same(self.run_model(proto, {"flag": np.array([True]), "x": x})["y"], -x)
        self.assert_same(self.run_model(proto, {"flag": np.array([False]), "x": x})["y"], np.array(6, np.float32))

    def test_a_branch_that_only_symbols_decide_keeps_its_rank(self):
        branches = {
            "then_branch": graph([node("Squeeze", "rows, one", "less")], {}, ["less"]),
            "else_branch": graph([node("Identity", "rows", "same")], {}, ["same"]),
        }
        nodes = [node("Reshape", "x, target", "rows"), *size_of("rows", 1, "n"), node("Equal", "n, one", "is_one")]
        nodes += [node("If", "is_one", "y", **branches), node("Transpose", "y", "z")]
        for width, shape in [(4, [4, "N"]), (8, [4, 2, "N"])]:
            proto = model(nodes, {"x": ["N", width]}, ["z"], {"target": [0, -1, 4], "one": [1]})
            self.assertEqual(self.shapes(proto)["z"], shape)
            self.assertEqual(self.warnings("shapes", "model.onnx"), [])
            x = np.arange(3 * width, dtype=np.float32).reshape(3, width)
            self.assert_same(
                self.run_model(proto, {"x": x})["z"], np.ascontiguousarray(x.reshape(3, -1, 4).squeeze().T)
            )

    def test_a_branch_that_would_fail_fails_only_if_it_runs(self):
        branches = {
            "then_branch": graph([node("Squeeze", "x, axis", "less")], {}, ["less"]),
            "else_branch": graph([], {}, ["x"]),
        }
        proto = model([node("If", "flag", "y", **branches)], {"flag": np.True_, "x": [3]}, ["y"], {"axis": [0]})
        x = np.ones(3, np.float32)
        self.assert_same(self.run_model(proto, {"flag": np.False_, "x": x})["y"], x)
        np.save("in0.npy", np.True_)
        self.refuses(
            "node 'less': Squeeze: axis 0", "opforge", "run", "model.onnx", "--input=in0.npy", "--input=in1.npy"
        )

    def test_a_stale_annotation_is_a_warning(self):
        proto = model([node("Relu", "x", "t"), node("Relu", "t", "y")], {"x": [4, 3]}, ["y"])
        proto.graph.value_info.extend([declare("t", [1, 3]), declare("y", [1, 3])])
        self.assertEqual(self.shapes(proto)["t"], [4, 3])
        (warning,) = self.warnings("shapes", "model.onnx")
        self.assertIn("'t' is annotated as f32[1, 3], but is f32[4, 3]", warning)

    def test_any_text_can_name_a_dim(self):
        inputs = {"a": ["batch size", "batch_size", "?", -1], "b": ["batch size", "min", "?", "宽"]}
        shapes = self.shapes(model([], inputs, ["a"]))
        self.assertEqual(shapes["a"], ["batch_size_2", "batch_size", "a_2", "a_3"])
        self.assertEqual(shapes["b"], ["batch_size_2", "dimmin", "b_2", "dim"])

    def test_any_text_can_name_a_tensor(self):
        name = '图\n"x"\\N\x1b'
        self.assertEqual(self.shapes(model([], {name: [2]}, [name])), {name: [2]})
        _, row = self.succeeds("opforge", "shapes", "model.onnx").splitlines()
        self.assertTrue(row.startswith(r'图\x0a"x"\N\x1b '), row)
        self.assertIn(r'label="图 \"x\"\\N \n', self.succeeds("opforge", "plan", "model.onnx", "--dot"))

    def test_names_outlast_the_nodes_that_fold_away(self):
        nodes = [node("Identity", "x", "copy 1"), node("Dropout", "copy 1", "kept"), node("Neg", "kept", "/out:0")]
        proto = model(nodes, {"x": ["N"]}, ["/out:0", "kept"])
        self.assertEqual(
            list(self.shapes(proto, "--dim=N=2").items()), [(n, [2]) for n in sorted(["x", "copy 1", "kept", "/out:0"])]
        )
        self.assertIn("axis 0 of the argument 'x'", self.succeeds("opforge", "shapes", "model.onnx", "--why=copy 1"))
        for file in ["model.mlir", "model.mlirbc"]:
            self.succeeds("opforge", "import", "model.onnx", "-o", file)
            self.assertEqual(
                json.loads(self.succeeds("opforge", "shapes", file, "--json"))["tensors"]["copy 1"]["shape"], ["N"]
            )
            report = json.loads(self.succeeds("opforge", "run", file, "--dim=N=2", "--random-inputs", "--json"))
            self.assertEqual([result["name"] for result in report["results"]], ["/out:0", "kept"])

    def test_an_error_names_the_node_and_the_origins(self):
        proto = model([node("Neg", "a", "t"), node("Add", "t, b", "y", name="sum")], {"a": [2], "b": [3]}, ["y"])
        self.refuses("model.onnx: node 'sum': error: 'npu.add' op cannot broadcast", "opforge", "shapes", save(proto))
        self.refuses("model.onnx: input 'b': note: 3, axis 0", "opforge", "shapes", "model.onnx")

    def test_annotating_changes_nothing_else(self):
        branch = graph([node("Concat", "t, t", "twice", axis=0)], {}, ["twice"])
        nodes = [node("Neg", "x", "t"), node("If", "flag", "y", then_branch=branch, else_branch=branch)]
        proto = model(nodes, {"x": ["my n", 100], "flag": np.True_}, ["y"], {"w": np.ones(100, np.float32)})
        proto.graph.value_info.append(declare("t", [1, 1, 1]))
        proto.graph.value_info[0].doc_string = "kept"
        # A field from a later version of ONNX.
        proto.MergeFromString(b"\xfa\x07\x03new")
        self.assertEqual(self.succeeds("opforge", "shapes", save(proto), "-o", "out.onnx"), "")

        written = onnx.load("out.onnx")
        graphs = [written.graph, *(attribute.g for attribute in written.graph.node[1].attribute)]
        dims = {
            info.name: [dim.dim_param or dim.dim_value for dim in info.type.tensor_type.shape.dim]
            for body in graphs
            for info in body.value_info
        }
        self.assertEqual(dims, {"t": ["my n", 100], "twice": ["2 * my_n", 100], "y": ["2 * my_n", 100]})
        self.assertEqual(written.graph.value_info[0].doc_string, "kept")
        for body in [*graphs, proto.graph]:
            del body.value_info[:]
        self.assertEqual(written.SerializeToString(), proto.SerializeToString())
        self.refuses("expected it alone", "opforge", "shapes", "model.onnx", "-o", "out.onnx", "--dim=my_n=1")

    def test_annotating_keeps_what_it_cannot_improve(self):
        proto = model([node("Mystery", "x", "t"), node("Neg", "t", "y")], {"x": [2]}, ["y"])
        proto.graph.value_info.append(declare("t", ["n", 7]))
        self.warnings("shapes", save(proto), "-o", "out.onnx")
        self.assertEqual(onnx.load("out.onnx").graph.value_info[0], proto.graph.value_info[0])

    def warnings(self, *arguments):
        return subprocess.run(["opforge", *arguments], capture_output=True, text=True, check=True).stderr.splitlines()


unittest.main()
