"""The C header of a bundle: a typed launch function for each entry.

A user's text reaches it only through `_identifier`, `_literal` and `_comment`.
"""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from ..._core.errors import ArgumentError
from ..._core.precision import EXACT, FAST, PRECISION

_PREAMBLE = """\
/* Written by `iron build`. Edits will be lost. */
#ifndef IRON_HEADER_{p}_H
#define IRON_HEADER_{p}_H

#include <iron/runtime.h>

#include <stdbool.h>
#include <string.h>

typedef struct {p}_tensor {{
  iron_buffer *buffer;
  const char *dtype; /* or a format; may be NULL where the entry takes only one */
  size_t rank;
  const int64_t *shape;
  const int64_t *strides; /* in elements, or a format's words; NULL is dense and row-major */
  uint64_t byte_offset;
}} {p}_tensor;

/* Not for callers. */
static inline iron_argument *{p}_next(iron_call *call, iron_argument *arguments,
    const char *name, iron_argument_kind kind) {{
  iron_argument *argument = &arguments[call->argument_count++];
  memset(argument, 0, sizeof *argument);
  argument->struct_size = sizeof *argument;
  argument->name = name;
  argument->kind = kind;
  return argument;
}}

static inline void {p}_set_tensor(iron_argument *argument, const {p}_tensor *tensor,
    const char *dtype) {{
  argument->buffer = tensor->buffer;
  argument->dtype = tensor->dtype ? tensor->dtype : dtype;
  argument->rank = tensor->rank;
  argument->shape = tensor->shape;
  argument->strides = tensor->strides;
  argument->byte_offset = tensor->byte_offset;
}}
"""

_FUNCTION = """\
static inline iron_status {name}({parameters}) {{
  iron_argument arguments[{count}];
  iron_call call;
  memset(&call, 0, sizeof call);
  call.struct_size = sizeof call;
  call.bundle = bundle;
  call.entry = {entry};
  call.arguments = arguments;
{statements}  return {action}, &call);
}}
"""

_LOAD = """\
/* Loads the copy of the bundle that this header holds. */
static inline iron_status {p}_load(iron_bundle **bundle) {{
  static const unsigned char data[] = {{
{rows}
  }};
  return iron_bundle_load_memory(data, sizeof data, bundle);
}}
"""

# A value's C type, its iron_argument_kind, and its field of iron_argument.
_SCALARS = {
    **dict.fromkeys(("f32", "f16", "bf16"), ("float ", "FLOAT", "float_value")),
    **{f"i{bits}": (f"int{bits}_t ", "INT", "int_value") for bits in (8, 16, 32, 64)},
    **{f"u{bits}": (f"uint{bits}_t ", "UINT", "uint_value") for bits in (8, 16, 32, 64)},
    "bool": ("bool ", "BOOL", "int_value"),
}
_CONSTS = {
    bool: _SCALARS["bool"],
    int: _SCALARS["i64"],
    float: ("double ", "FLOAT", "float_value"),
    str: ("const char *", "STRING", "string_value"),
}
_PRECISION = {"name": PRECISION, "kind": "const", "values": [EXACT, FAST]}


@dataclass(frozen=True)
class _Argument:
    declaration: str
    statement: str
    description: str


def c_header(
    stem: str, manifest: dict[str, Any], embedded: bytes | None = None, fast: Collection[str] = ()
) -> str:
    """Every name that it declares starts with `stem`, made fit for C.

    The entries in `fast` take a precision as their last argument.
    """
    prefix = _identifier(stem)
    if not prefix[0].isalpha() or prefix == "iron":
        prefix = f"kernels_{prefix}"
    sections = [_PREAMBLE.format(p=prefix)]
    formats = [format["name"] for format in manifest.get("formats", ())]
    taken: dict[str, str] = {}
    for entry in manifest["entries"]:
        if entry.get("private"):
            continue
        name = _identifier(entry["name"])
        if taken.setdefault(name, entry["name"]) != entry["name"]:
            raise ArgumentError(
                f"the entries {taken[name]} and {entry['name']} would both be {name} in C; "
                "rename one with iron.export"
            )
        added = [_PRECISION] if entry["name"] in fast else []
        whole = entry | {"parameters": entry["parameters"] + added}
        sections.append(_entry(prefix, name, whole, formats))
    if embedded is not None:
        starts = range(0, len(embedded), 24)
        rows = (f"    {','.join(map(str, embedded[at : at + 24]))}," for at in starts)
        sections.append(_LOAD.format(p=prefix, rows="\n".join(rows)))
    return "\n".join([*sections, "#endif\n"])


def _entry(prefix: str, name: str, entry: dict[str, Any], formats: Collection[str]) -> str:
    arguments: dict[str, _Argument] = {}
    for parameter in entry["parameters"]:
        # The prefix keeps it apart from keywords, macros and the function's own names.
        variable = f"arg_{_identifier(parameter['name'])}"
        while variable in arguments:
            variable += "_2"
        arguments[variable] = _argument(prefix, variable, parameter, formats)
    lines = [entry["name"], *(f"  {v}: {a.description}" for v, a in arguments.items())]
    declarations = ["const iron_bundle *bundle", *(a.declaration for a in arguments.values())]
    functions = (
        _FUNCTION.format(
            name=f"{prefix}_{verb}_{name}",
            parameters=",\n    ".join([first, *declarations]),
            count=max(len(arguments), 1),
            entry=_literal(entry["name"]),
            statements="".join(f"  {a.statement};\n" for a in arguments.values()),
            action=action,
        )
        for verb, first, action in (
            ("launch", "iron_device *device", "iron_launch(device"),
            ("add", "iron_batch *batch", "iron_batch_add(batch"),
        )
    )
    return "/* " + "\n * ".join(map(_comment, lines)) + " */\n" + "\n".join(functions)


def _argument(
    prefix: str, variable: str, parameter: dict[str, Any], formats: Collection[str]
) -> _Argument:
    def slot(kind: str) -> str:
        name = _literal(parameter["name"])
        return f"{prefix}_next(&call, arguments, {name}, IRON_ARGUMENT_{kind})"

    if_given = f"if ({variable})\n    "
    if parameter["kind"] == "tensor":
        dtype = parameter["dtype"]
        default = _literal(dtype) if dtype in _SCALARS or dtype in formats else "NULL"
        return _Argument(
            f"const {prefix}_tensor *{variable}",
            f"{if_given}{prefix}_set_tensor({slot('TENSOR')}, {variable}, {default})",
            f"{parameter['role']} {dtype}[{', '.join(parameter['shape'])}]"
            + (", or NULL" if parameter.get("optional") else ""),
        )
    if parameter["kind"] == "scalar":
        description = parameter["dtype"]
        c_type, kind, field = _SCALARS[description]
    else:
        description = " or ".join(map(json.dumps, parameter["values"]))
        c_type, kind, field = _CONSTS[type(parameter["values"][0])]
    statement = f"{slot(kind)}->{field} = {variable}"
    if kind == "STRING":
        statement, description = if_given + statement, f"{description}; NULL is the first"
    return _Argument(c_type + variable, statement, description)


def _identifier(name: str) -> str:
    """ASCII, and without the double underscore that C++ reserves."""
    spelled = "".join(c if c.isascii() else f"u{ord(c):04x}" for c in name)
    return "_".join(re.findall("[A-Za-z0-9]+", spelled)) or "unnamed"


def _literal(text: str) -> str:
    escaped = re.sub(rb"[^\w .]", lambda match: b"\\%03o" % match[0][0], text.encode())
    return f'"{escaped.decode()}"'


def _comment(text: str) -> str:
    """One line of ASCII that neither ends a comment nor starts one, and has no trigraph."""
    ascii_only = re.sub("[^ -~]", lambda match: f"<U+{ord(match[0]):04X}>", text)
    return re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", ascii_only)
