"""Check Python's values against a kernel's parameters, and put them in memory."""

from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from gemmlab.arrays import Array, FloatType
from gemmlab.cuda.symbols import plain_name
from gemmlab.emulator.ptx import TYPES, U64, Variable
from gemmlab.emulator.regions import Region
from gemmlab.emulator.signature import ELEMENTS, Declared
from gemmlab.emulator.threads import Launch

MOST_ARRAY_BYTES = 2**28


class Binder:
    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self._arrays: dict[tuple[int, int], Region] = {}  # by address and size

    def bind(self, declared: Sequence[Declared], args: Sequence[Any]) -> None:
        parameters = self._launch.program.kernel.parameters
        if len(args) != len(parameters):
            listed = ", ".join(one.name for one in declared)
            raise TypeError(
                f"the kernel takes {len(parameters)} arguments ({listed}), "
                f"and was given {len(args)}"
            )
        # An array that is passed twice is one array, and const only if it is both times.
        order = sorted(range(len(args)), key=lambda i: declared[i].is_const)
        for i in order:
            data = np.frombuffer(
                self._encode(parameters[i], declared[i], args[i]), "u1"
            )
            region = self._launch.memory.map(declared[i].name, "param", data, False)
            self._launch.symbols.regions[parameters[i].name] = region

    def bind_variables(self, arrays: Mapping[str, Array]) -> None:
        """Let arrays stand for `__constant__` and `__device__` variables."""
        variables = {
            plain_name(name): variable
            for name, variable in self._launch.program.variables.items()
            if variable.space != "shared"
        }
        for name, array in arrays.items():
            if name not in variables:
                raise ValueError(
                    f"there is no __constant__ or __device__ variable {name}"
                )
            variable = variables[name]
            _check_array(name, array)
            if array.nbytes > variable.size:
                raise ValueError(
                    f"{name} holds {variable.size} bytes, and was given {array.nbytes}"
                )
            writable = variable.space == "global" and array.flags.writeable
            region = self._launch.memory.map(name, variable.space, array, writable)
            self._launch.symbols.regions[variable.name] = region

    def _encode(self, parameter: Variable, declared: Declared, value: Any) -> bytes:
        name = declared.name
        if parameter.type == "b8":
            data = self._struct(name, value, parameter)
            if len(data) != parameter.size:
                raise TypeError(
                    f"{name} is a struct of {parameter.size} bytes, not {len(data)}; "
                    "pass a tuple of its fields"
                )
            return data
        dtype = TYPES[parameter.type]
        if isinstance(value, np.ndarray):
            if declared.is_pointer is False or dtype != U64:
                raise TypeError(f"{name} is a number, and was given an array")
            return self._pointer(declared, value).tobytes()
        if value is None and dtype == U64:
            return bytes(8)  # a null pointer
        if declared.is_pointer or not isinstance(value, Real | np.bool_):
            wanted = "a NumPy array" if declared.is_pointer else "a number or an array"
            raise TypeError(f"{name} must be {wanted}, not {type(value).__name__}")
        if parameter.type[0] == "b" and not isinstance(value, Integral):
            dtype = np.dtype(f"f{dtype.itemsize}")  # plain bits may hold a float
        return _number(name, value, dtype).tobytes()

    def _struct(self, name: str, value: Any, parameter: Variable) -> bytes:
        data = b""
        for field in value if isinstance(value, tuple) else [value]:
            if isinstance(field, np.ndarray) and field.dtype.names and field.size == 1:
                field = field.flat[0]  # a record, passed by value as CuPy passes it
            elif isinstance(field, np.ndarray):
                field = self._pointer(Declared(f"the array in {name}"), field)
            elif not isinstance(field, np.generic):
                if not isinstance(field, Real):
                    raise TypeError(f"{name} cannot hold a {type(field).__name__}")
                kind = "i4" if isinstance(field, int) else "f4"
                field = _number(name, field, np.dtype(kind))
            data += bytes(-len(data) % field.dtype.alignment) + field.tobytes()
        return data + bytes(-len(data) % parameter.alignment)

    def _pointer(self, declared: Declared, array: Array) -> np.uint64:
        name = declared.name
        _check_array(name, array)
        wanted = ELEMENTS.get(declared.element)
        if wanted and array.dtype.name not in wanted and not array.dtype.names:
            raise TypeError(
                f"{name} points to {declared.element}, so it needs an array of "
                f"{wanted[0]}, not of {array.dtype}"
            )
        key = array.ctypes.data, array.nbytes
        if key not in self._arrays:
            writable = array.flags.writeable and not declared.is_const
            self._arrays[key] = self._launch.memory.map(name, "global", array, writable)
        return np.uint64(self._arrays[key].start)


def _number(name: str, value: Any, dtype: FloatType) -> Array:
    if dtype.kind == "f":
        return np.array(value, dtype)
    if not isinstance(value, Integral | np.bool_):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    bits = 8 * dtype.itemsize
    if not -(2 ** (bits - 1)) <= int(value) < 2**bits:
        raise ValueError(f"{name} has {bits} bits, which cannot hold {value}")
    return np.array(int(value) % 2**bits, f"u{dtype.itemsize}")


def _check_array(name: str, array: Any) -> None:
    if not isinstance(array, np.ndarray) or array.dtype.kind not in "biufcV":
        raise TypeError(f"{name} must be a NumPy array of numbers")
    if array.dtype.hasobject or not array.dtype.isnative:
        raise TypeError(f"{name} has the type {array.dtype}, which a GPU cannot read")
    if not array.flags.c_contiguous:
        raise ValueError(
            f"{name} is not C-contiguous, and a kernel sees only where an array starts. "
            "Pass np.ascontiguousarray of it."
        )
    if array.nbytes > MOST_ARRAY_BYTES:
        raise ValueError(
            f"{name} is too large to emulate: {array.nbytes:,} bytes, and the limit is "
            f"{MOST_ARRAY_BYTES:,}"
        )
