"""What docs/interface.md promises. A name may be added here on purpose, and never taken away.

Running this file writes public_names.txt afresh.
"""

import inspect
import re
from pathlib import Path

import pytest

import iron
import iron.testing
from iron._language.values import LocalArray, Table, Tensor, Tile
from iron.ops._layers import conv2d_arguments

ROOT = Path(__file__).parents[3]
HEADERS = ROOT / "runtime" / "include" / "iron"
LISTING = Path(__file__).with_name("public_names.txt")

N = iron.dim("N")
MADE_BY_USERS = (iron.quant.Format, iron.quant.Parts, iron.quant.Plane)
OBJECTS = {
    "Array": iron.Array,
    "QuantizedArray": iron.quant.QuantizedArray,
    "DType": iron.f32,
    "Format": iron.quant.get_format("q4_0"),
    "Plane": iron.quant.Plane(4),
    "Parts": iron.quant.Parts,
    "CompileError": iron.CompileError("text"),
    "In": iron.In[iron.f32, N],
    "Const": iron.Const[1],
    "dim": N,
    "expression": N + 1,
    "batch": iron.batch(N),
    "dtype_var": iron.dtype_var("T", iron.f32),
    "kernel": iron.ops.dequantize,
    "op": iron.ops.linear,
    "tile": Tile(None, iron.f32, ()),
    "tensor": Tensor,
    "local": LocalArray,
    "table": Table,
}


def class_of(value):
    return value if inspect.isclass(value) else type(value)


def members_of(value):
    """Without those that come from Python's own classes."""
    kind = class_of(value)
    pythons = (base for base in kind.__mro__ if base.__module__ == "builtins")
    inherited = {name for base in pythons for name in dir(base)}
    names = {*dir(value), *inspect.get_annotations(kind)} - inherited
    return sorted(name for name in names if not name.startswith("_"))


def parameters_of(value):
    """As a caller writes them. Only Iron makes arrays, dtypes and the like."""
    if not callable(value) or (inspect.isclass(value) and value not in MADE_BY_USERS):
        return ""
    if definition := getattr(value, "_definition", None):
        accepted, adapter = definition.signature.accepted, getattr(value, "_adapter", None)
        adapted = inspect.signature(adapter).parameters.values() if adapter else ()
        keywords = (p.name for p in adapted if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY))
        more = [f"{name}=" for name in sorted({*keywords} - {*accepted})]
        return f"({', '.join(accepted + more)})"
    signature = inspect.signature(value)
    bare = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
    return str(inspect.Signature(bare))


def pythons_order_of(value):
    """The positions that a call from Python has, where they are not the entry's own."""
    if (adapter := getattr(value, "_adapter", None)) is None:
        return None
    named = inspect.signature(adapter).parameters.values()
    order = [each.name for each in named if each.kind is each.POSITIONAL_OR_KEYWORD]
    order = [*conv2d_arguments._ORDER] if value is iron.ops.conv2d else order
    return None if order == value._definition.signature.accepted[: len(order)] else order


def python_names():
    for module in (iron, iron.ops, iron.quant, iron.testing):
        for name in sorted(module.__all__):
            yield f"{module.__name__}.{name}{parameters_of(getattr(module, name))}"
            if order := pythons_order_of(getattr(module, name)):
                yield f"{module.__name__}.{name}({', '.join(order)}) by position, from Python"
    for label, value in OBJECTS.items():
        for name in members_of(value):
            method = getattr(class_of(value), name, None)
            yield f"<{label}>.{name}{parameters_of(method)}"


def c_declarations():
    """Whole, since the order of fields, the types and the values of enums are all in the ABI."""
    for header in ("runtime.h", "vulkan.h"):
        text = re.sub(r"/\*.*?\*/", "", (HEADERS / header).read_text(), flags=re.DOTALL)
        yield from re.findall(r"^#define IRON_(?!API)\w+ .*", text, re.MULTILINE)
        found = re.findall(r"^(?:typedef|IRON_API) [^;{]*(?:\{[^}]*\}[^;]*)?;", text, re.MULTILINE)
        yield from (" ".join(each.removeprefix("IRON_API").split()) for each in found)


def listing():
    return [*python_names(), *c_declarations()]


def test_the_listing_is_the_public_surface():
    assert listing() == LISTING.read_text().splitlines()


@pytest.mark.parametrize("module", [iron, iron.ops, iron.quant, iron.testing])
def test_a_module_shows_only_what_it_exports(module):
    shown = {name for name in dir(module) if not name.startswith("_")}
    assert shown - {"ops", "quant", "testing"} == set(module.__all__)


def test_the_manual_names_all_that_python_has():
    pages = (ROOT / "docs").glob("*.md")
    code = " ".join(re.findall(r"`+[^`]+`+", " ".join(p.read_text() for p in pages)))
    names = {line.partition("(")[0].rpartition(".")[2] for line in python_names()}
    assert names - set(re.findall(r"\w+", code)) == set()


if __name__ == "__main__":
    LISTING.write_text("\n".join(listing()) + "\n")
