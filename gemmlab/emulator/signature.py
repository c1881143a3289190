"""What a kernel's C source says of its parameters, which its PTX has forgotten."""

import re
from typing import NamedTuple

from gemmlab.cuda.symbols import plain_name, without_comments
from gemmlab.emulator.program import Program

# What a pointer to each C type may be given. Other types take any array.
ELEMENTS = {
    name: dtypes.split()
    for names, dtypes in [
        ("float float2 float3 float4", "float32 complex64"),
        ("double double2", "float64 complex128"),
        ("half __half half2 __half2", "float16"),
        ("int unsigned int32_t uint32_t uint", "int32 uint32"),
        ("int64_t uint64_t size_t", "int64 uint64"),
    ]
    for name in names.split()
}


class Declared(NamedTuple):
    """What the source says of a parameter."""

    name: str
    element: str = ""  # the C type that it points to, if that is a plain one
    is_pointer: bool | None = None  # None if that cannot be told
    is_const: bool = False


def declarations(source: str, program: Program) -> list[Declared]:
    """Read the kernel's signature, where it is plain enough to be read."""
    kernel, name = program.kernel, plain_name(program.kernel.name)
    header = rf"__global__[^;{{}}]*?\b{re.escape(name)}\s*\(([^()]*)\)[^;{{}}]*\{{"
    found = re.findall(header, without_comments(source))
    texts = found[0].split(",") if len(found) == 1 else []
    if len(texts) == len(kernel.parameters) and all(map(str.strip, texts)):
        return list(map(_declared, texts))
    return [
        Declared(f"argument {i}" if "_param_" in parameter.name else parameter.name)
        for i, parameter in enumerate(kernel.parameters)
    ]


def _declared(text: str) -> Declared:
    text = text.partition("=")[0]  # a default value
    words = re.findall(r"\w+", text.partition("[")[0])
    words = [w for w in words if "restrict" not in w]
    depth = text.count("*") + text.count("[")
    kind = [w for w in words[:-1] if w not in ("const", "volatile")]
    element = " ".join(kind).replace("unsigned int", "unsigned")
    element = re.sub(r"(unsigned )?long long", "int64_t", element)
    is_const = depth == 1 and "const" in re.findall(r"\w+", text.partition("*")[0])
    is_pointer = True if depth else False if element in ELEMENTS else None
    return Declared(words[-1], element if depth == 1 else "", is_pointer, is_const)
