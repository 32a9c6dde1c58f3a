"""Turns an author's function into one that Python can run with the compiled meaning.

Every line keeps its place, so debuggers and tracebacks show the author's text. With `_iron_` for
the call's `Activation`, and numbers for the original nodes:

    x              _iron_.value(1, x)
    f(x)           _iron_.value(2, _iron_.callee(2, f)(x))
    x += y         x = _iron_.value(3, x) + y
    for i in r:    for i in _iron_.iterations(4, r):
    print(N)       print(_iron_.resolved(N))
"""

import ast
import copy
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from types import CellType, CodeType, FrameType, FunctionType, TracebackType
from typing import Any
from weakref import WeakKeyDictionary

from .._core.source import Source
from .._core.span import Span

_HOOK = "_iron_"
_VALUES = (
    *(ast.Name, ast.Attribute, ast.Subscript, ast.Call),
    *(ast.IfExp, ast.BoolOp, ast.Compare, ast.UnaryOp),
)
"""The expressions that can give a Python object where the compiled kernel has a typed value."""


@dataclass(frozen=True)
class Site:
    node: ast.AST
    depth: int
    """How many of its function's `for` loops enclose it."""


class Program:
    """A rewritten function."""

    def __init__(self, source: Source) -> None:
        self.source = source
        rewriter = _Rewriter()
        definition = copy.copy(source.definition)
        definition.body = rewriter.block(definition.body)
        self.sites = rewriter.sites
        self._code = _compiled(definition, source)

    def function(self, activation: object) -> FunctionType:
        original = self.source.function
        cells = dict(zip(original.__code__.co_freevars, original.__closure__ or (), strict=True))
        cells[_HOOK] = CellType(activation)
        closure = tuple(cells[name] for name in self._code.co_freevars)
        made = FunctionType(self._code, original.__globals__, None, original.__defaults__, closure)
        made.__kwdefaults__ = original.__kwdefaults__
        return made


_programs: WeakKeyDictionary[Source, Program] = WeakKeyDictionary()


def program_of(source: Source) -> Program:
    if source not in _programs:
        source.definition  # noqa: B018 (the copy must share the tree that the tracer walks)
        # A copy, since a value that held its own key would never be dropped.
        _programs[source] = Program(copy.copy(source))
    return _programs[source]


def is_debugging(node: ast.AST) -> bool:
    """Whether a statement is there only for the interpreter, and is hidden from the trace."""
    match node:
        case ast.Expr(ast.Call(ast.Name("print" | "breakpoint") | ast.Attribute(attr="set_trace"))):
            return True
        case ast.Import([ast.alias("pdb" | "ipdb")]):
            return True
    return False


def _compiled(definition: ast.FunctionDef, source: Source) -> CodeType:
    """Compiles it inside a function that has the names of its closure."""
    definition.decorator_list = []
    names = ", ".join((_HOOK, *source.function.__code__.co_freevars))
    module = ast.parse(f"def enclosing({names}): pass")
    (enclosing,) = module.body
    assert isinstance(enclosing, ast.FunctionDef)
    # `global` keeps the function's own name out of the closure, unless it was there.
    is_free = definition.name in source.function.__code__.co_freevars
    enclosing.body = [*([] if is_free else [ast.Global([definition.name])]), definition]
    code = compile(ast.fix_missing_locations(module), source.file, "exec", dont_inherit=True)
    for name in ("enclosing", definition.name):
        code = next(c for c in code.co_consts if isinstance(c, CodeType) and c.co_name == name)
    return code


class _Rewriter:
    """Copies what it changes, since the tracer shares the original tree."""

    def __init__(self) -> None:
        self.sites: list[Site] = []
        self._depth = 0

    def block(self, statements: Sequence[ast.stmt]) -> list[ast.stmt]:
        return [self._statement(statement) for statement in statements]

    def _statement(self, node: ast.stmt) -> ast.stmt:
        made: ast.stmt
        match node:
            case ast.Expr(ast.Call() as call) if is_debugging(node):
                made = ast.Expr(self._debug(call))
            case ast.AugAssign(ast.Name(name) as target, op, value):
                read = ast.copy_location(ast.Name(name, ast.Load()), target)
                old = _hook("value", target, self._site(target), read)
                new = ast.copy_location(ast.BinOp(old, op, self._node(value)), node)
                made = ast.Assign([target], new)
            case ast.For(target, items, body):
                iterations = _hook("iterations", items, self._site(node), self._node(items))
                self._depth += 1
                made = ast.For(target, iterations, self.block(body), [])
                self._depth -= 1
            case _:
                made = self._fields(node)
        return ast.copy_location(made, node)

    def _debug(self, node: ast.Call) -> ast.expr:
        """Any Python may stand in the arguments, so only the signature's names are looked after."""
        made = _Names().visit(copy.deepcopy(node))
        if isinstance(node.func, ast.Name) and node.func.id == "breakpoint":
            made.func = _hook("breakpoint", node.func)
        assert isinstance(made, ast.expr)
        return made

    def _node(self, node: Any) -> Any:
        if not isinstance(node, ast.AST):
            return node
        made = self._fields(node)
        if not isinstance(node, _VALUES) or isinstance(getattr(node, "ctx", None), ast.Store):
            return made
        site = self._site(node)
        if isinstance(made, ast.Call):
            made.func = _hook("callee", made.func, site, made.func)
        return _hook("value", node, site, made)

    def _fields(self, node: Any) -> Any:
        made = copy.copy(node)
        for name, value in ast.iter_fields(node):
            if not isinstance(value, list):
                setattr(made, name, self._node(value))
            elif value and isinstance(value[0], ast.stmt):
                setattr(made, name, self.block(value))
            else:
                setattr(made, name, [self._node(item) for item in value])
        return made

    def _site(self, node: ast.AST) -> ast.expr:
        self.sites.append(Site(node, self._depth))
        return ast.Constant(len(self.sites) - 1)


class _Names(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.expr:
        return _hook("resolved", node, node) if isinstance(node.ctx, ast.Load) else node


def _hook(name: str, at: ast.expr, *arguments: ast.expr) -> ast.expr:
    # Python gives a method call the last line of its attribute, so that is kept to one line.
    member = ast.copy_location(ast.Attribute(ast.Name(_HOOK, ast.Load()), name, ast.Load()), at)
    member.end_lineno, member.end_col_offset = at.lineno, at.col_offset
    return ast.copy_location(ast.Call(member, list(arguments), []), at)


type Place = tuple[tuple[CodeType, int], ...]
"""An instruction in the author's code, and then those of the calls that led there."""


def current_place() -> Place:
    found = []
    frame: FrameType | None = sys._getframe(1)
    while frame:
        if _HOOK in frame.f_code.co_freevars:
            found.append((frame.f_code, frame.f_lasti))
        frame = frame.f_back
    return tuple(found)


def authors_frames(traceback: TracebackType | None) -> TracebackType | None:
    """A traceback of the author's code alone, which is what `pdb.pm()` should show."""
    if traceback is None:
        return None
    inner, frame = authors_frames(traceback.tb_next), traceback.tb_frame
    if _HOOK not in frame.f_code.co_freevars:
        return inner
    return TracebackType(inner, frame, traceback.tb_lasti, traceback.tb_lineno)


def spans_of(place: Place) -> list[Span]:
    sources = {program._code: program.source for program in _programs.values()}
    spans = []
    for code, offset in place:
        line, last, column, end = list(code.co_positions())[offset // 2]
        if code in sources and line:
            node = ast.Pass(
                lineno=line, col_offset=column or 0, end_lineno=last, end_col_offset=end
            )
            spans.append(sources[code].span(node))
    return spans
