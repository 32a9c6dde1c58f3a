"""Whole kernels: control flow, signatures and arguments."""

import random
from contextlib import contextmanager

from . import arithmetic, threads, tiles
from .arithmetic import condition, index, like, partner
from .writer import FLOATS, NARROW, Value, Writer

_MAX_TRIPS = 4


def generate(seed, *, has_int64=True):
    """The text of a module that defines `kernel` and its `ARGUMENTS`."""
    rng = random.Random(seed)
    dtypes = ("i64", "u64", *NARROW) if rng.random() < 0.15 and has_int64 else NARROW
    return _Kernel(rng, dtypes).module(seed)


class _Kernel(Writer):
    def __init__(self, rng, dtypes):
        super().__init__(rng, dtypes)
        self.threads = self.pick(1, 7, 16, 24, 32, 32, 64, 96) if self.chance(0.25) else None
        widths = [width for width in (2, 4, 8, 16, 32) if (self.threads or 1) % width == 0]
        self.simd = self.pick(None, *widths[-2:])
        self.suits_fragments = not self.threads and self.chance(0.35)
        self.largest = (
            8 if self.threads else 1024 if self.suits_fragments else self.pick(64, 256, 1024)
        )
        """The most elements in a tile, roughly."""
        self._nesting = 0
        self._is_uniform = True
        self._is_in_loop = False

    def module(self, seed):
        groups = self.pick(1, 2) if self.threads else self.pick(1, 2, 3)
        if self.threads:
            threads.own(self)
        else:
            tiles.load(self)
        if self.suits_fragments:
            self.pick(tiles.dot, _Kernel._accumulate)(self)
        self._statements(self.rng.randint(3, 8))

        arguments, parameters, header = {}, [], []
        for tensor in self.tensors:
            if tensor.band:
                header.append(f"{tensor.name.upper()} = {tensor.band}")
                tensor.shape[0] = tensor.band * groups * (self.threads or 1) - self.pick(0, 0, 1)
            axes = [self.pick(size, *[f"{tensor}_{a}"] * 3) for a, size in enumerate(tensor.shape)]
            header += [f'({axis},) = iron.dims("{axis}")' for axis in axes if isinstance(axis, str)]
            listed = ", ".join(map(str, axes))
            parameters.append(f"{tensor}: iron.{tensor.role}[iron.{tensor.dtype}, {listed}]")
            layout = self.pick("dense", "dense", "dense", "shifted", "transposed", "strided")
            arguments[tensor.name] = (tensor.dtype, tuple(tensor.shape), layout)
        arguments |= {"groups": groups, "n": self.pick(0, 1, 2, 3), "s": self.pick(-2.0, 3.0)}
        parameters += ["groups: iron.i32", "n: iron.i32", "s: iron.f32"]

        options, start = "", ["    g = iron.grid(groups)"]
        if self.threads:
            options = f"(threads={self.threads}, simd={self.simd})"
            # Each thread owns a band of the outputs, as each workgroup of a tile kernel does.
            start += ["    t = iron.tid()", f"    me = g * {self.threads} + t"]
        uses_helpers = any("choose(" in line for line in self.lines)
        return "\n".join(
            [
                *("import iron", "", f"SEED = {seed}", f"ARGUMENTS = {arguments}", *header, ""),
                *([arithmetic.HELPERS] if uses_helpers else []),
                *("", f"@iron.kernel{options}", "def kernel("),
                *(f"    {parameter}," for parameter in parameters),
                *("):", *start, *self.lines, ""),
            ]
        )

    def output(self, role, dtype, shape):
        tensor, (first, *others) = super().output(role, dtype, shape)
        is_own = self.threads and role == "Out"
        return tensor, [first.replace("g *", "me *") if is_own else first, *others]

    def _statements(self, count, finish=lambda: None):
        """Stores whatever nothing has used, so that no statement is dead."""
        first = len(self.visible) if self._nesting else 0
        for _ in range(count):
            weights = dict(self._choices())
            if self._nesting < 2:
                share = sum(weights.values()) / (10 + 10 * self._nesting)
                weights |= {_Kernel._loop: share, _Kernel._branch: share * 0.7}
            self.rng.choices(list(weights), list(weights.values()))[0](self)
        finish()
        for value in self.visible[first:]:
            if value.text not in self.used:
                self.used.add(value.text)
                tiles.store(self, value)

    def _choices(self):
        if not self.threads:
            dots = {tiles.dot: 7 if self.suits_fragments else 2, _Kernel._accumulate: 1.5}
            return {**tiles.STATEMENTS, **dots, _Kernel._exit: 1}
        if not self._is_uniform:
            return threads.ANYWHERE
        return {**(threads.TOGETHER if self._nesting else threads.OUTERMOST), _Kernel._exit: 1}

    def _exit(self):
        word = self.pick("return", "break", "continue") if self._is_in_loop else "return"
        test = self.pick("g == 1", "n == 3 and g == 0") if word == "return" else self._test(True)
        with self.block(f"if {test}:"):
            self.emit(word)

    def _test(self, is_uniform):
        if self.threads and is_uniform:
            return self.pick("g == 0", "n > 1", "n + g == 2")
        return condition(self)

    @contextmanager
    def _inside(self, header, is_uniform, is_loop=False):
        outer = self._is_uniform, self._is_in_loop
        self._is_uniform &= is_uniform
        self._is_in_loop |= is_loop
        self._nesting += 1
        with self.block(header):
            yield
        self._nesting -= 1
        self._is_uniform, self._is_in_loop = outer

    @contextmanager
    def _trips(self):
        """A loop of at most `_MAX_TRIPS`, and often of none."""
        i, is_uniform = self.name("i"), self.chance(0.5) or not self.threads
        if self.threads and is_uniform:
            end = self.pick("n", "g + 1", "n - 1", 2)
        else:
            end = self.pick("n", "g", 3, 2, f"min({index(self)}, {_MAX_TRIPS})")
        is_while = self.chance(0.25)
        if is_while:
            self.emit(f"{i} = 0")
        bounds = self.pick(end, end, f"1, {end}", f"{end}, 0, -1", f"0, ({end}) * 2, 2")
        header = f"while {i} < {end}:" if is_while else f"for {i} in range({bounds}):"
        with self._inside(header, is_uniform, is_loop=True):
            if is_while:
                self.emit(f"{i} += 1")
            self.visible.append(Value(i, "i32", (), 2 * _MAX_TRIPS))
            self.used.add(i)
            yield

    def _variable(self):
        """A value for a loop or a branch to assign, within its bound."""
        if self.chance(0.15):
            text, dtype = self.pick(("0", "i32"), ("1.0", "f32"))
            return self.let(text, dtype, (), 100, visible=False)
        value = self.tamed(self.recent(), 100)
        return self.let(value.text, value.dtype, value.shape, 100, visible=False)

    def _assign(self, variable):
        new = like(self, variable.shape, variable.dtype, 100)
        if variable.dtype != "bool" and self.chance(0.6):
            other = partner(self, new, 20)
            new = Value(f"({new} + {other})", new.dtype, new.shape, new.bound + other.bound)
        self.emit(f"{variable} = {self.tamed(new, 100)}")

    def _loop(self):
        variables = [self._variable() for _ in range(self.pick(1, 1, 2))]
        with self._trips():
            self.visible += variables
            self._statements(self.rng.randint(1, 3), lambda: list(map(self._assign, variables)))
        self.visible += variables
        self.used -= {variable.text for variable in variables}

    def _branch(self):
        variable, is_uniform = self._variable(), self.chance(0.5) or not self.threads
        headers = [f"if {self._test(is_uniform)}:", "else:"][: self.pick(1, 2)]
        for header in headers:
            with self._inside(header, is_uniform):
                self._statements(self.rng.randint(0, 2), lambda: self._assign(variable))
        self.visible.append(variable)

    def _accumulate(self):
        """The loop of a matmul, or with a scale on the accumulator that of an attention."""
        if self._nesting == 2:
            return
        acc, shape, place = (
            self.name(),
            (tiles.dot_size(self), tiles.dot_size(self)),
            len(self.lines),
        )
        self.emit("")
        with self._trips():
            p = tiles.product(self, shape)
            scale = partner(self, Value(acc, p.dtype, shape, 0), 3)
            start = self.pick(acc, acc, f"{acc} * {scale}", f"{acc} - {scale}")
            self.emit(
                self.pick(f"{acc} = iron.dot({p}, {start})", f"{acc} = {start} + iron.dot({p})")
            )
        self.lines[place] += f"{acc} = iron.zeros({shape}, iron.{p.dtype})"
        bound = (p.bound + 3) * 3**_MAX_TRIPS
        assert bound < FLOATS["f32"]
        self.visible.append(Value(acc, p.dtype, shape, bound))
