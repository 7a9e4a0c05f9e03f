"""Shape rules that are Python functions."""

import inspect
import operator
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from inspect import Parameter
from typing import Any

from numpy.typing import DTypeLike

from ._arrays import DTYPES, name_of
from ._core import Dim, Error

Rule = Callable[..., Any]
# MLIR's name for the element type, the dims if the rank is known, and the elements if the rule asks for them.
_Input = tuple[str, list[Dim] | None, list[Dim] | None]
_Output = tuple[str, list[Dim] | None]


@dataclass(frozen=True, eq=False)
class TensorType:
    """An input or an output of a shape rule."""

    dtype: DTypeLike
    # None for an unknown rank. An output's dims may also be ints, or None where they are unknown.
    shape: Any


class Values(tuple[Dim, ...]):
    """Annotates a rule's parameter that is to get the elements of a small integer input, in place of its type."""


def _wants_values(parameter: Parameter) -> bool:
    annotation = parameter.annotation
    return annotation is Values or (isinstance(annotation, str) and annotation.rpartition(".")[2] == "Values")


def _kind_of(parameter: Parameter) -> str:
    if parameter.kind is Parameter.VAR_POSITIONAL:
        return "variadic"
    if _wants_values(parameter):
        return "values"
    return "required" if parameter.default is Parameter.empty else "optional"


def _to_dim(dim: Any) -> Dim:
    if dim is None:
        return Dim.unknown()
    return dim if isinstance(dim, Dim) else Dim(operator.index(dim))


def _to_dtype_name(dtype: DTypeLike | None) -> str:
    # NumPy counts these in bytes and our reports in bits, and it takes None for float64.
    if dtype is None or (isinstance(dtype, str) and dtype in ("i1", "i4", "i8")):
        raise Error(f"an output has the type {dtype!r}, expected one that is not ambiguous, such as numpy.int8")
    return dtype if isinstance(dtype, str) and dtype in DTYPES else name_of(dtype, "an output")


def _to_output(tensor: TensorType) -> _Output:
    dims = None if tensor.shape is None else [_to_dim(dim) for dim in tensor.shape]
    return _to_dtype_name(tensor.dtype), dims


class RuleAdapter:
    """Calls a user's function as the core calls a rule. Its positional parameters are the node's inputs, and its
    keyword-only ones the attributes that it wants."""

    def __init__(self, name: str, function: Rule) -> None:
        parameters = inspect.signature(function).parameters.values()
        self.name = name
        self.inputs = [(p.name, _kind_of(p)) for p in parameters if p.kind not in (p.KEYWORD_ONLY, p.VAR_KEYWORD)]
        # What the function last raised. The core keeps only its text.
        self.raised: BaseException | None = None
        self._function = function
        self._attributes = {p.name for p in parameters if p.kind is p.KEYWORD_ONLY}
        self._takes_all_attributes = any(p.kind is p.VAR_KEYWORD for p in parameters)

    def __call__(self, inputs: list[_Input], attributes: dict[str, Any]) -> list[_Output]:
        if self.was_interrupted:
            raise Error("its rule was interrupted")
        omitted = attributes.pop("__omitted_inputs", ())
        if unread := self._attributes.intersection(attributes.pop("__unread_attributes", "").split(",")):
            raise Error(f"its rule asks for '{min(unread)}', expected only numbers, lists of numbers and strings")
        if not self._takes_all_attributes:
            attributes = {name: value for name, value in attributes.items() if name in self._attributes}
        arguments = [None if index in omitted else self._argument(index, given) for index, given in enumerate(inputs)]
        try:
            result = self._function(*arguments, **attributes)
            return [_to_output(tensor) for tensor in self._outputs(result, inputs)]
        except Error:
            raise
        except BaseException as error:
            self.raised = error
            raise Error(self._explain(error, inputs)) from error

    @property
    def was_interrupted(self) -> bool:
        """By Ctrl-C or `sys.exit`, which are no faults of the model."""
        return self.raised is not None and not isinstance(self.raised, Exception)

    def _argument(self, index: int, given: _Input) -> TensorType | Values | None:
        dtype, dims, values = given
        if index < len(self.inputs) and self.inputs[index][1] == "values":
            return None if values is None else Values(values)
        return TensorType(DTYPES[dtype], None if dims is None else tuple(dims))

    @staticmethod
    def _outputs(result: Any, inputs: list[_Input]) -> Sequence[TensorType]:
        if isinstance(result, TensorType):
            return [result]
        if not isinstance(result, list | tuple):
            raise Error(f"its rule returned {result!r}, expected a shape, a TensorType, or several TensorTypes")
        if result and all(isinstance(item, TensorType) for item in result):
            return result
        if not inputs:
            raise Error("its rule returned a shape, expected a TensorType: there is no input to take the type of")
        return [TensorType(DTYPES[inputs[0][0]], result)]

    @staticmethod
    def _explain(error: BaseException, inputs: list[_Input]) -> str:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename != __file__]
        place = f" at {frames[-1].filename}:{frames[-1].lineno}" if frames else ""
        unranked = [index for index, (_, dims, _) in enumerate(inputs) if dims is None]
        hint = f" (input {unranked[0]} has an unknown rank, so its shape is None)" if unranked else ""
        return f"its rule raised {type(error).__name__}{place}: {error}{hint}"
