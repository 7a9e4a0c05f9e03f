"""A graph's bytes and options, from which sessions are opened."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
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


def read_model(model: Model) -> tuple[str, bytes]:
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
    if not isinstance(size, tuple | list):
        return f"{name}={size}"
    if len(size) != 2:
        raise Error(f"dim '{name}' is given {size}, expected a size, or the least and the greatest")
    return f"{name}={size[0]}..{size[1]}"


def pass_on_warnings(session: Session) -> None:
    if text := session.take_warnings():
        warnings.warn(text, ModelWarning, stacklevel=3)


class Source:
    """It keeps the bytes, so that a file that changes or goes does not change a graph that is loaded."""

    def __init__(
        self,
        name: str,
        contents: bytes,
        entry: str = "",
        dims: Sizes | None = None,
        plugins: Iterable[PathLike] = (),
        rules: Mapping[str, Rule] | None = None,
    ) -> None:
        self.name = name
        self._absolute_path = os.path.abspath(name)
        self._contents = contents
        self._entry = entry
        self._dims = [_to_bound(*pair) for pair in (dims or {}).items()]
        self._plugins = [os.path.abspath(plugin) for plugin in plugins]
        self._rules = [RuleAdapter(*pair) for pair in (rules or {}).items()]

    def open(self, kept_inputs: Sequence[str] = ()) -> Session:
        """The session only borrows the rules, so this must outlive it."""
        rules = [(rule.name, rule.inputs, rule) for rule in self._rules]
        # External data stays where it was if the program changes its folder.
        has_changed_folder = os.path.abspath(self.name) != self._absolute_path
        path = os.fsencode(self._absolute_path if has_changed_folder else self.name)
        with self.calling_rules():
            return Session(path, self._contents, self._entry, self._dims, kept_inputs, self._plugins, rules)

    @contextmanager
    def calling_rules(self) -> Iterator[None]:
        """Around a call of the core: what a rule raises is the cause of its error, and an interrupt goes on."""
        try:
            yield
        except Error as error:
            error.__cause__ = next((rule.raised for rule in self._rules if rule.raised), error.__cause__)
            raise
        finally:
            interrupt = next((rule.raised for rule in self._rules if rule.was_interrupted), None)
            for rule in self._rules:
                rule.raised = None
            if interrupt:
                raise interrupt from None
