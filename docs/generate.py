"""Writes the manual's lists of operators into a folder, from `opforge ops --json` on standard input."""

import json
import re
import sys
import textwrap
from pathlib import Path
from typing import Any

GROUPS = {
    "signed": ["i8", "i16", "i32", "i64"],
    "unsigned": ["ui8", "ui16", "ui32", "ui64"],
    "float": ["f16", "bf16", "f32", "f64"],
    "fp8": ["f8E4M3FN", "f8E5M2"],
    "4-bit": ["i4", "ui4", "f4E2M1FN"],
}
EVERY_TYPE = {"i1", "complex<f32>"}.union(*GROUPS.values())


def describe_types(dtypes: list[str]) -> str:
    if set(dtypes) == EVERY_TYPE:
        return "any"
    groups = [name for name, members in GROUPS.items() if set(members) <= set(dtypes)]
    grouped = {member for name in groups for member in GROUPS[name]}
    return ", ".join(groups + [f"`{name}`" if "<" in name else name for name in dtypes if name not in grouped])


def describe_input(operand: dict[str, Any]) -> str:
    marks = {"needs_value": "\\*", "optional": "?", "variadic": "..."}
    return str(operand["name"]) + "".join(mark for key, mark in marks.items() if operand[key])


def row(op: dict[str, Any]) -> list[str]:
    data = [operand for operand in op["inputs"] if not operand["needs_value"]] or op["inputs"]
    widest = max((operand["dtypes"] for operand in data), key=len)
    is_blocked = any(operand["blocked_formats"] for operand in op["inputs"])
    inputs = ", ".join(map(describe_input, op["inputs"]))
    return [op["name"], inputs, describe_types(widest), "yes" if is_blocked else "", op["summary"]]


def supported_page(ops: list[dict[str, Any]]) -> str:
    groups = "; ".join(f"{name} is {', '.join(members)}" for name, members in GROUPS.items())
    rows = "".join("| " + " | ".join(row(op)) + " |\n" for op in ops)
    return f"""# Supported operators

This page is generated from the registry. Each operator has symbolic shape inference. All but those marked "shapes only"
have tiling for every target and a host kernel, and [operators](operators.md) has their syntax and meaning.

`*` marks an input whose value decides the result's shape, `?` an optional one, and `...` a list. Element types are
those of the data.

The groups: {groups}.

| Operator | Inputs | Element types | Takes blocked | Summary |
|---|---|---|---|---|
{rows}"""


def with_list(page: str, names: list[str]) -> str:
    """The page, with `names` between its two marks."""
    text = Path(__file__).with_name(page).read_text()
    listed = textwrap.fill(", ".join(names) + ".", 120)
    return re.sub(r"(?<=<!-- generated -->\n).*(?=<!-- end -->)", listed + "\n", text, flags=re.DOTALL)


registry = json.load(sys.stdin)
folder = Path(sys.argv[1])
not_lowered = [op["name"] for op in registry["ops"] if not op["lowers_to_linalg"]]
(folder / "supported.md").write_text(supported_page(registry["ops"]))
(folder / "onnx.md").write_text(with_list("onnx.md", registry["onnx"]))
(folder / "upstream.md").write_text(with_list("upstream.md", not_lowered))
