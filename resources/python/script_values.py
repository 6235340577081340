"""Traces the literal values in a script's syntax tree, without executing the script."""

from __future__ import annotations

import ast
import math
import operator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Callable

OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Pow: math.pow,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Is: operator.is_,
    ast.IsNot: operator.is_not,
    ast.Lt: operator.lt,
    ast.Gt: operator.gt,
}
CONVERSIONS: dict[str, Callable[[Any], Any]] = {"int": int, "float": float, "str": str}
MAX_STEPS = 500_000
MAX_LENGTH = 100_000

if TYPE_CHECKING:
    Scope = dict[str, Any]


class TooLarge(Exception):
    pass


@dataclass
class Unknown:
    """A value that cannot be known without executing the script."""

    line: int


@dataclass
class Imported:
    path: str


@dataclass
class Function:
    node: ast.FunctionDef | ast.AsyncFunctionDef


class Record(dict):  # type: ignore[type-arg]
    """An object, represented by its class name and its fields."""

    def __init__(self, kind: str, fields: dict[str, Any]) -> None:
        super().__init__(fields)
        self.kind = kind

    def __bool__(self) -> bool:
        return True


def is_literal(value: Any) -> bool:
    return value is None or isinstance(value, (bool, int, float, str))


def is_main_guard(node: ast.If) -> bool:
    return any(getattr(part, "id", "") == "__name__" for part in ast.walk(node.test))


class Reader:
    """Walks statements in order. A subclass defines what library calls return."""

    def __init__(self) -> None:
        self.globals: Scope = {"__name__": "__main__"}
        self.call_stack: list[str] = []  # the script's functions that are being traced
        self.traced: set[str] = set()
        self.subclasses: list[str] = []  # trainer subclasses that define methods
        self.in_main_guard = False
        self.undecided_conditions = 0  # the number of enclosing conditions that cannot be evaluated
        self.steps = 0

    def library_call(
        self, name: str, owner: Any, values: list[Any], kwargs: dict[str, Any], line: int
    ) -> Any:
        return Unknown(line)

    def assigned(self, name: str, value: Any) -> None:
        pass

    def library_object(self, path: str) -> None:
        """Called just before the imported object at `path` is called."""

    def changed(self, target: ast.expr, root: Any) -> None:
        """Called when an untraceable part of `root` is assigned or frozen."""

    def root_of(self, node: ast.expr, scope: Scope) -> Any:
        while isinstance(node, (ast.Attribute, ast.Subscript)):
            node = node.value
        return self.value(node, scope) if isinstance(node, ast.Name) else None

    def count_step(self) -> None:
        self.steps += 1
        if self.steps > MAX_STEPS:
            raise TooLarge

    def block(self, statements: list[ast.stmt], scope: Scope) -> None:
        for statement in statements:
            self.statement(statement, scope)

    def statement(self, node: ast.stmt, scope: Scope) -> None:
        self.count_step()
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            module = getattr(node, "module", None)
            for alias in node.names:
                scope[alias.asname or alias.name] = Imported(
                    f"{module}.{alias.name}" if module else alias.name
                )
        elif isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
            scope[node.name] = Function(node)
        elif isinstance(node, ast.ClassDef):
            scope[node.name] = self.class_defaults(node, scope)
        elif isinstance(node, ast.Assign):
            value = self.value(node.value, scope)
            for target in node.targets:
                self.assign(target, value, scope)
        elif isinstance(node, ast.AnnAssign) and node.value:
            self.assign(node.target, self.value(node.value, scope), scope)
        elif isinstance(node, ast.AugAssign):
            self.assign(node.target, self.combine(node.op, node.target, node.value, scope), scope)
        elif isinstance(node, ast.Expr):
            self.value(node.value, scope)
        elif isinstance(node, ast.Return) and node.value:
            self.store(scope, "return", self.value(node.value, scope), node.lineno)
        elif isinstance(node, ast.If):
            self.branch(node, scope)
        elif isinstance(node, (ast.For, ast.While, ast.With, ast.Try)):
            if isinstance(node, ast.For):
                self.assign(node.target, Unknown(node.lineno), scope)
            self.block(node.body, scope)

    def class_defaults(self, node: ast.ClassDef, scope: Scope) -> Record:
        bases = [self.value(base, scope) for base in node.bases]
        fields: Scope = {
            key: value for base in bases if isinstance(base, Record) for key, value in base.items()
        }
        self.block([line for line in node.body if isinstance(line, (ast.Assign, ast.AnnAssign))], fields)
        inherited = [base.path.rpartition(".")[2] for base in bases if isinstance(base, Imported)]
        inherited += [base.kind for base in bases if isinstance(base, Record)]
        kind = inherited[0] if inherited else ""
        if kind.endswith("Trainer") and any(isinstance(line, ast.FunctionDef) for line in node.body):
            self.subclasses.append(node.name)
        return Record(kind, fields)

    def branch(self, node: ast.If, scope: Scope) -> None:
        test = self.value(node.test, scope)
        guarded = self.in_main_guard
        self.in_main_guard |= is_main_guard(node)
        if isinstance(test, (Unknown, Imported)):
            self.undecided_conditions += 1
            self.block(node.body + node.orelse, scope)
            self.undecided_conditions -= 1
        else:
            self.block(node.body if test else node.orelse, scope)
        self.in_main_guard = guarded

    def store(self, holder: Scope, key: str, value: Any, line: int) -> None:
        # A field that an undecided branch adds to an object overrides its class's default.
        had = key in holder or isinstance(holder, Record)
        differs = not (is_literal(value) and key in holder and holder[key] == value)
        holder[key] = Unknown(line) if self.undecided_conditions and had and differs else value

    def assign(self, target: ast.expr, value: Any, scope: Scope) -> None:
        if isinstance(target, ast.Name):
            self.store(scope, target.id, value, target.lineno)
            self.assigned(target.id, scope[target.id])
        elif isinstance(target, (ast.Tuple, ast.List)):
            fits = isinstance(value, list) and len(value) == len(target.elts)
            for index, part in enumerate(target.elts):
                self.assign(part, value[index] if fits else Unknown(target.lineno), scope)
        elif isinstance(target, (ast.Attribute, ast.Subscript)):
            owner, key = self.value(target.value, scope), self.key(target, scope)
            if isinstance(owner, Imported) and owner.path == "os.environ":
                self.library_call("putenv", owner, [key, value], {}, target.lineno)
            elif isinstance(owner, dict) and isinstance(key, str):
                self.store(owner, key, value, target.lineno)
            else:
                self.changed(target, self.root_of(target, scope))

    def key(self, node: ast.Attribute | ast.Subscript, scope: Scope) -> Any:
        if isinstance(node, ast.Attribute):
            return node.attr
        # Python 3.8 wraps a subscript in ast.Index.
        return self.value(node.slice.value if type(node.slice).__name__ == "Index" else node.slice, scope)  # type: ignore[attr-defined]

    def value(self, node: ast.expr, scope: Scope) -> Any:
        self.count_step()
        unknown = Unknown(getattr(node, "lineno", 0))
        if isinstance(node, ast.Constant):
            return node.value if is_literal(node.value) else unknown
        if isinstance(node, ast.Name):
            return scope.get(node.id, self.globals.get(node.id, unknown))
        if isinstance(node, (ast.List, ast.Tuple, ast.Set)):
            return [self.value(item, scope) for item in node.elts]
        if isinstance(node, ast.Dict):
            names = [str(self.value(key, scope)) if key else None for key in node.keys]
            return self.fields(list(zip(names, node.values)), scope)
        if isinstance(node, (ast.Attribute, ast.Subscript)):
            return self.member(self.value(node.value, scope), self.key(node, scope), unknown)
        if isinstance(node, ast.Call):
            return self.call(node, scope)
        return self.computed(node, scope, unknown)

    def computed(self, node: ast.expr, scope: Scope, unknown: Unknown) -> Any:
        if isinstance(node, ast.BinOp):
            return self.combine(node.op, node.left, node.right, scope)
        if isinstance(node, ast.Compare) and len(node.ops) == 1:
            return self.combine(node.ops[0], node.left, node.comparators[0], scope)
        if isinstance(node, ast.UnaryOp):
            value = self.value(node.operand, scope)
            if isinstance(node.op, ast.Not) and is_literal(value):
                return not value
            return -value if isinstance(node.op, ast.USub) and isinstance(value, (int, float)) else unknown
        if isinstance(node, ast.IfExp) and is_literal(test := self.value(node.test, scope)):
            return self.value(node.body if test else node.orelse, scope)
        if isinstance(node, ast.JoinedStr):
            parts = [self.value(part, scope) for part in node.values]
            text = "".join(map(str, parts)) if all(map(is_literal, parts)) else None
            return unknown if text is None or len(text) > MAX_LENGTH else text
        if isinstance(node, ast.FormattedValue) and node.format_spec is None:
            return self.value(node.value, scope)
        return unknown

    def combine(self, op: ast.AST, left: ast.expr, right: ast.expr, scope: Scope) -> Any:
        first, second = self.value(left, scope), self.value(right, scope)
        if isinstance(op, ast.Add) and isinstance(first, list) and isinstance(second, list):
            return first + second if len(first) + len(second) <= MAX_LENGTH else Unknown(left.lineno)
        repeats = isinstance(op, ast.Mult) and str in (type(first), type(second))
        if type(op) in OPERATORS and is_literal(first) and is_literal(second) and not repeats:
            try:
                result = OPERATORS[type(op)](first, second)
                if len(result) <= MAX_LENGTH if isinstance(result, str) else abs(result) < 1e18:
                    return result
            except (ArithmeticError, TypeError, ValueError):
                pass
        return Unknown(left.lineno)

    def member(self, owner: Any, key: Any, unknown: Unknown) -> Any:
        if isinstance(owner, Imported) and isinstance(key, str) and owner.path != "os.environ":
            return Imported(f"{owner.path}.{key}")
        if isinstance(owner, dict) and isinstance(key, str):
            return owner.get(key, unknown)
        if isinstance(owner, list) and isinstance(key, int) and -len(owner) <= key < len(owner):
            return owner[key]
        return unknown

    def fields(self, pairs: list[tuple[str | None, ast.expr]], scope: Scope) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        for name, node in pairs:
            value = self.value(node, scope)
            fields.update(value if name is None and isinstance(value, dict) else {name or "**": value})
        return fields

    def call(self, node: ast.Call, scope: Scope) -> Any:
        owner = None
        if isinstance(node.func, ast.Attribute):
            owner = self.value(node.func.value, scope)
            called = self.member(owner, node.func.attr, Unknown(node.lineno))
        else:
            called = self.value(node.func, scope)
        values = [self.value(argument, scope) for argument in node.args]
        kwargs = self.fields([(keyword.arg, keyword.value) for keyword in node.keywords], scope)
        if isinstance(called, Function):
            return self.trace(called, values, kwargs)
        if isinstance(called, Record) and not isinstance(node.func, ast.Attribute):
            return self.library_call(called.kind or "dict", None, values, {**called, **kwargs}, node.lineno)
        name = getattr(node.func, "attr", getattr(node.func, "id", ""))
        if isinstance(called, Imported):
            name = called.path.rpartition(".")[2]
            self.library_object(called.path)
        if name == "requires_grad_":
            self.changed(node.func, self.root_of(node.func, scope))
        if name in CONVERSIONS and len(values) == 1 and is_literal(values[0]):
            try:
                return CONVERSIONS[name](values[0])
            except (ArithmeticError, TypeError, ValueError):
                return Unknown(node.lineno)
        return self.library_call(name, owner, values, kwargs, node.lineno)

    def trace(self, function: Function, values: list[Any], kwargs: dict[str, Any]) -> Any:
        node = function.node
        if node.name in self.call_stack:
            return Unknown(node.lineno)
        names = [argument.arg for argument in node.args.args]
        scope: Scope = dict.fromkeys(names, Unknown(node.lineno))
        defaults = [*zip(names[::-1], node.args.defaults[::-1])]
        defaults += [
            (name.arg, value) for name, value in zip(node.args.kwonlyargs, node.args.kw_defaults) if value
        ]
        scope.update({name: self.value(default, self.globals) for name, default in defaults})
        scope.update(zip(names, values), **kwargs)
        self.call_stack.append(node.name)
        self.traced.add(node.name)
        self.block(node.body, scope)
        self.call_stack.pop()
        return scope.get("return", Unknown(node.lineno))
