"""Runs the compiler's expansions on a model of a device that makes every error Vulkan permits.

The model rounds each step up or down at random, never fuses, and flushes denormals.
"""

import operator
import re
import shutil
import subprocess

import numpy as np
import pytest

import maths_oracle
from maths_oracle import UNARY, assert_within_bound, ulp, widened

COUNT = 10_000
EXACT = ("abs", "sign", "floor", "ceil", "trunc", "round", "isnan", "isinf")
OPS = {"pow": "math.powf", "erfinv": "iron.erfinv", "sigmoid": "iron.sigmoid"}

pytestmark = pytest.mark.skipif(not shutil.which("iron-opt"), reason="needs a build's iron-opt")

_COMPARISONS = {
    "eq": operator.eq,
    "ne": operator.ne,
    "lt": operator.lt,
    "le": operator.le,
    "gt": operator.gt,
    "ge": operator.ge,
}


def flushed(x):
    return np.where(abs(x) < 2.0**-126, np.copysign(np.float32(0), x), x)


class WorstDevice:
    """Floats are f32 arrays, and integers are i32 arrays."""

    def __init__(self, rng, count):
        self._coin = lambda: rng.random(count) < 0.5

    def off_by(self, exact, distance):
        """The f32 that is furthest from `exact` within `distance`, on either side."""
        side = np.where(self._coin(), 1.0, -1.0)
        limit = exact + side * distance
        result = limit.astype(np.float32)
        inward = np.nextafter(result, (-side * np.inf).astype(np.float32))
        result = np.where((result - limit) * side > 0, inward, result)
        is_ordinary = (abs(exact) >= 2.0**-126) & (abs(exact) < 2.0**128)
        return flushed(np.where(is_ordinary, result, exact.astype(np.float32)))

    def rounded(self, exact):
        nearest = exact.astype(np.float32)
        other = np.nextafter(nearest, np.where(exact > nearest, np.inf, -np.inf).astype(np.float32))
        return flushed(
            np.where((nearest == exact) | np.isinf(nearest) | self._coin(), nearest, other)
        )

    def within(self, exact, ulps):
        return self.off_by(exact, ulp(exact) * ulps)

    def on_floats(self, op, x, y=None, z=None):
        match op:
            case "addf" | "subf" | "mulf":
                return self.rounded(
                    {"addf": np.add, "subf": np.subtract}.get(op, np.multiply)(x, y)
                )
            case "fma":
                return self.rounded(self.rounded(x * y) + z)
            case "divf":
                # Beyond this, devices multiply by a reciprocal that has been flushed.
                return self.within(np.where(abs(y) > 2.0**126, x * 0 / y, x / y), 2.5)
            case "rsqrt":
                return self.within(1 / np.sqrt(x), 2)
            case "sqrt":
                return self.within(1 / widened(self.on_floats("rsqrt", x)), 2.5)
            case "exp" | "exp2":
                return self.within(getattr(np, op)(x), 3 + 2 * abs(x))
            case "log2":
                exact = np.log2(x)
                return self.off_by(exact, np.where(abs(exact) <= 1, 2**-21, 3 * ulp(exact)))
            case "fptosi":
                return x.astype(np.int32)
        exact = {"absf": abs, "negf": np.negative, "floor": np.floor, "roundeven": np.rint}
        return exact[op](x).astype(np.float32)

    def on_integers(self, op, a, b=None):
        match op:
            case "sitofp":
                return self.rounded(widened(a))
            case "uitofp":
                return self.rounded(widened(a.view(np.uint32)))
            case "shrui":
                return (a.view(np.uint32) >> b.view(np.uint32)).view(np.int32)
        names = {"addi": "add", "subi": "sub", "muli": "mul", "shli": "lshift", "shrsi": "rshift"}
        return getattr(operator, f"__{names.get(op, op[:-1])}__")(a, b)

    def step(self, op, text, operands):
        if op == "constant":
            return _constant(*text.split(" : "))
        if op == "select":
            return np.where(*operands)
        if op == "bitcast":
            return operands[0].view(np.float32 if text.endswith("f32") else np.int32)
        if op == "cmpf":
            return _COMPARISONS[text[1:3]](*map(flushed, operands))
        if op == "cmpi":
            words = (a.view(np.uint32 if text[0] == "u" else np.int32) for a in operands)
            return _COMPARISONS[text.split(",")[0][-2:]](*words)
        if operands[0].dtype == np.float32:
            return self.on_floats(op, *(widened(flushed(operand)) for operand in operands))
        return self.on_integers(op, *operands)

    def run(self, ir, values):
        """The value of the last op. Both arms of an `scf.if` run, and then one is chosen."""
        for line in ir.splitlines():
            if not (
                found := re.match(r" *(?:(%[\w-]+)\S* = )?(?:arith|math|scf)\.(\w+) (.*)", line)
            ):
                continue
            name, op, text = found.groups()
            operands = [values[operand] for operand in re.findall(r"%[\w#-]+", text)]
            if op == "if":
                choice, condition, arms = name, operands[0], []
            elif op == "yield":
                arms.append(operands)
                for index, results in enumerate(zip(arms[0], arms[-1], strict=True)):
                    values[f"{choice}#{index}"] = np.where(condition, *results)
            else:
                values[line.split()[0]] = last = self.step(op, text, operands)
        return last


def _constant(literal, kind="i1"):
    if kind == "i1":
        return np.array([literal == "true"])
    if literal.startswith("0x"):
        return np.array([int(literal, 16)], np.uint32).view(np.float32)
    return np.array([float(literal)], np.float32 if kind == "f32" else np.int32)


def expansion(name, arity):
    op = OPS.get(name, "math." + name.replace("arc", "a"))
    source = f"""iron.kernel @k(scalar "x" %x: f32, scalar "y" %y: f32) {{
      %0 = {op} {", ".join(["%x", "%y"][:arity])} : f32
    }}"""
    command = ["iron-opt", "--iron-expand-math"]
    return subprocess.run(command, input=source, text=True, capture_output=True, check=True).stdout


@pytest.mark.parametrize("name", [*(name for name in UNARY if name not in EXACT), "pow", "atan2"])
def test_the_worst_device_is_within_the_bound(name, rng):
    if name in UNARY:
        operands = [maths_oracle.finite_singles(rng, COUNT)]
    else:
        operands = list(maths_oracle.finite_pairs(rng, COUNT))
    device, values = WorstDevice(rng, len(operands[0])), {"%x": operands[0], "%y": operands[-1]}
    with np.errstate(all="ignore"):
        result = device.run(expansion(name, len(operands)), values)
    assert_within_bound(name, result, *operands)
