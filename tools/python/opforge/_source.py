"""A graph's bytes and options, from which sessions are opened."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from ._core import Error, Session
from ._rules import Rule, RuleAdapter

if TYPE_CHECKING:
    import onnx

PathLike: TypeAlias = str | os.PathLike[str]
Model: TypeAlias = "PathLike | bytes | onnx.ModelProto"
Sizes: TypeAlias = Mapping[str, int | tuple[int, int]]


class ModelWarning(UserWarning):
    """Something in a graph that is odd, and no error."""


def _read(model: Model) -> tuple[str, bytes]:
    """The name for messages, whose ending gives the format, and the contents."""
    if isinstance(model, str | os.PathLike):
        try:
            return os.fspath(model), Path(model).read_bytes()
        except OSError as error:
            raise Error(f"cannot read '{os.fspath(model)}': {error.strerror}") from error
    if isinstance(model, bytes):
        return "<model>.onnx", model
    if not hasattr(model, "SerializeToString"):
        raise TypeError(f"got a {type(model).__name__}, expected a path, an onnx.ModelProto or its bytes")
    from google.protobuf.message import EncodeError  # type: ignore[import-untyped]

    try:
        return "<model>.onnx", model.SerializeToString()
    except (EncodeError, ValueError) as error:
        raise Error("the model is over 2 GiB, expected the path of a file that has external data") from error


def _to_bound(name: str, size: int | tuple[int, int]) -> str:
    return f"{name}={size[0]}..{size[1]}" if isinstance(size, tuple | list) else f"{name}={size}"


def pass_on_warnings(session: Session) -> None:
    if text := session.take_warnings():
        warnings.warn(text, ModelWarning, stacklevel=3)


class Source:
    """It keeps the bytes, so that a file that changes or goes does not change a graph that is loaded."""

    def __init__(
        self,
        model: Model,
        entry: str = "",
        dims: Sizes | None = None,
        plugins: Iterable[PathLike] = (),
        rules: Mapping[str, Rule] | None = None,
    ) -> None:
        self.name, self._contents = _read(model)
        self._entry = entry
        self._dims = [_to_bound(*pair) for pair in (dims or {}).items()]
        self._plugins = [os.path.abspath(plugin) for plugin in plugins]
        self._rules = [RuleAdapter(*pair) for pair in (rules or {}).items()]

    def open(self, kept_inputs: Sequence[str] = ()) -> Session:
        """The session only borrows the rules, so this must outlive it."""
        rules = [(rule.name, rule.inputs, rule) for rule in self._rules]
        path = os.fsencode(self.name)
        return Session(path, self._contents, self._entry, self._dims, kept_inputs, self._plugins, rules)
