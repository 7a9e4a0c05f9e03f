"""A loaded graph."""

from __future__ import annotations

import operator
import os
import threading
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from ._arrays import DTYPES, Array, Packed, as_array, pack, unpack
from ._core import Error, Session
from ._reports import Plan, Report
from ._rules import Rule
from ._source import Model, PathLike, Sizes, Source, pass_on_warnings, read_model

Precision = Literal["f32", "f16", "bf16"]


class _Options(NamedTuple):
    target: str
    precision: str
    fuse: bool
    threads: int
    simulate: bool


class Graph:
    """What `load` returns. Threads may share one, and then take turns."""

    # Each holds its own copy of the weights.
    _MOST_COMPILED = 4

    def __init__(self, source: Source) -> None:
        self._source = source
        self._session = source.open()
        self._input_names = self._session.input_names()
        self._output_names = self._session.output_names()
        # By the options, and the inputs with defaults that are fed.
        self._compiled: dict[tuple[_Options, tuple[str, ...]], Session] = {}
        self._lock = threading.Lock()
        pass_on_warnings(self._session)

    @property
    def inputs(self) -> list[str]:
        """The names of the inputs that have no default."""
        return list(self._input_names)

    @property
    def outputs(self) -> list[str]:
        """The names of the outputs, in the order that `run` returns them."""
        return list(self._output_names)

    def __repr__(self) -> str:
        return f"<opforge.Graph {self._source.name!r}: {self.inputs} -> {self.outputs}>"

    def shapes(self) -> Report:
        """Every tensor's dims as expressions over the inputs', and the conditions that those must meet."""
        with self._lock, self._source.calling_rules():
            report = Report(*self._session.shapes())
            pass_on_warnings(self._session)
        return report

    def why(self, tensor: str) -> Report:
        """Where each dim of a tensor comes from, or where it was lost."""
        with self._lock, self._source.calling_rules():
            return Report(*self._session.why(tensor))

    def plan(self, target: PathLike = "host", *, precision: Precision = "f32", fuse: bool = True) -> Plan:
        """Each launch's formats and tiles, and on a chip its estimated time. Nothing is run.

        Args:
            target: "host", a chip such as "ascend910b", or a JSON file.
            precision: The type to keep f32 weights and activations in.
            fuse: False launches every op by itself.
        """
        with self._lock, self._source.calling_rules():
            plan = Plan(*self._session.plan(os.fspath(target), str(precision), bool(fuse)))
            pass_on_warnings(self._session)
        return plan

    def run(
        self,
        feeds: Mapping[str, Any] | Sequence[Any] = (),
        target: PathLike = "host",
        *,
        precision: Precision = "f32",
        fuse: bool = True,
        threads: int = 0,
        simulate: bool = False,
    ) -> list[Array]:
        """Runs the graph on this CPU, and returns its outputs as new arrays. The first call compiles it for all sizes.

        Args:
            feeds: NumPy arrays or DLPack tensors, by name or in the order of `inputs`. Types are never converted.
            target, precision, fuse: As for `plan`.
            threads: The most to use, or 0 for every core.
            simulate: Runs a chip's tile programs in the simulator, in place of the host's kernels.
        """
        if isinstance(target, Mapping):
            raise TypeError("got a dict as the target, expected the inputs first: every output is returned")
        named = self._by_name(feeds)
        options = _Options(os.fspath(target), str(precision), bool(fuse), operator.index(threads), bool(simulate))
        with self._lock, self._source.calling_rules():
            session = self._compile(options, tuple(sorted(named.keys() - self._input_names)))
            inputs = zip(session.input_names(), session.input_types(), strict=True)
            results = session.run([_to_input(named[name], name, dtype) for name, dtype in inputs])
            pass_on_warnings(session)
        return [unpack(result) for result in results]

    def _by_name(self, feeds: Mapping[str, Any] | Sequence[Any]) -> Mapping[str, Any]:
        if isinstance(feeds, list | tuple):
            if len(feeds) != len(self._input_names):
                raise Error(f"got {len(feeds)} inputs, expected {len(self._input_names)}: {self.inputs}")
            return dict(zip(self._input_names, feeds, strict=True))
        if not isinstance(feeds, Mapping):
            raise TypeError(f"got a {type(feeds).__name__} as the inputs, expected a dict or a list of arrays")
        if missing := [name for name in self._input_names if name not in feeds]:
            raise Error(f"input '{missing[0]}' has no value: got {list(feeds)}, expected {self.inputs}")
        return feeds

    def _compile(self, options: _Options, overridden: tuple[str, ...]) -> Session:
        if (options, overridden) not in self._compiled:
            # The first can use the graph that was loaded, if nothing else has.
            is_first = not overridden and self._session not in self._compiled.values()
            session = self._session if is_first else self._source.open(overridden)
            if unknown := set(overridden).difference(session.input_names()):
                raise Error(f"got a value for '{min(unknown)}', expected only inputs of the graph: {self.inputs}")
            session.compile(*options)
            if len(self._compiled) == self._MOST_COMPILED:
                del self._compiled[next(iter(self._compiled))]
            self._compiled[options, overridden] = session
        return self._compiled[options, overridden]


def _to_input(value: Any, name: str, dtype: str) -> Packed:
    subject = f"input '{name}'"
    array = as_array(value, subject, DTYPES[dtype])
    if array.dtype != DTYPES[dtype]:
        raise Error(f"{subject} has the type {array.dtype}, expected {DTYPES[dtype]}")
    return pack(array, subject)


def load(
    model: Model,
    *,
    dims: Sizes | None = None,
    rules: Mapping[str, Rule] | None = None,
    plugins: Iterable[PathLike] = (),
    entry: str = "",
) -> Graph:
    """Opens a .onnx, .mlir or .mlirbc file, an `onnx.ModelProto`, or the bytes of one.

    Args:
        dims: Fixes named dims, as {"batch": 8} does, or bounds them, as {"batch": (1, 32)} does.
        rules: Shape rules for custom operators, by "domain.Name". Each takes a `TensorType` for each input and
            attributes by keyword, and returns a shape, a `TensorType`, or several.
        plugins: Libraries of operators.
        entry: The function of an MLIR file. By default @main, or the only public one.
    """
    return Graph(Source(*read_model(model), entry, dims, plugins, rules))
