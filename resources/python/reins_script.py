"""Chooses the statements of a TRL script that a worker runs: not the training, but what its tools need."""

from __future__ import annotations

import ast
import copy
from types import ModuleType
from typing import Any, Iterable, Iterator

from script_values import is_main_guard

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
# These arguments of the trainer serve as names, since their values may have none.
TRAINER_ARGUMENTS = ("tools", "environment_factory")
# Importing from these takes each worker seconds and most of a gigabyte.
TRAINING_LIBRARIES = ("trl", "peft", "transformers", "datasets")


def top_level(node: ast.AST) -> Iterator[ast.AST]:
    """Yields the nodes outside every function and class body."""
    for child in ast.iter_child_nodes(node):
        yield child
        if not isinstance(child, (*FUNCTIONS, ast.ClassDef)):
            yield from top_level(child)


def names_in(nodes: Iterable[ast.AST], context: type) -> set[str]:
    return {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, context)}


def without_training(tree: ast.Module) -> ast.Module:
    """Drops the statements that train with TRL, for a script that has no `if __name__ == "__main__"`.

    Those are the ones that build a configuration or use it, and all from the trainer on but definitions.
    A file that does not train on import stays whole.
    """
    from_trl: dict[str, str] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and (node.module or "").partition(".")[0] == "trl":
            from_trl.update({alias.asname or alias.name: alias.name for alias in node.names})

    def builds(nodes: Iterable[ast.AST], suffix: str) -> bool:
        called = [node.func for node in nodes if isinstance(node, ast.Call)]
        names = [from_trl.get(f.id, "") for f in called if isinstance(f, ast.Name)]
        names += [
            f.attr for f in called if isinstance(f, ast.Attribute) and getattr(f.value, "id", "") == "trl"
        ]
        return any(name.endswith(suffix) for name in names)

    training = {f.name for f in tree.body if isinstance(f, FUNCTIONS) and builds(ast.walk(f), "Trainer")}
    kept: list[ast.stmt] = []
    dropped_names: set[str] = set()
    has_trained = False
    for statement in tree.body:
        nodes = list(top_level(statement))
        used = names_in(nodes, ast.Load)
        is_guard = isinstance(statement, ast.If) and "__name__" in names_in(
            ast.walk(statement.test), ast.Load
        )
        if not is_guard and not isinstance(statement, (*FUNCTIONS, ast.ClassDef, ast.Import, ast.ImportFrom)):
            has_trained = has_trained or builds(nodes, "Trainer") or bool(used & training)
            if has_trained or builds(nodes, "Config") or used & dropped_names:
                dropped_names |= names_in(nodes, ast.Store)
                continue
        kept.append(statement)
    return ast.Module(kept, []) if has_trained else tree


def root_name(node: ast.AST) -> str:
    """`a`, for `a.b[0].c`."""
    while isinstance(node, (ast.Attribute, ast.Subscript)):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""


def nodes_of(statement: ast.AST) -> list[ast.AST]:
    """The statement's nodes in the scope that holds it."""
    is_definition = isinstance(statement, (*FUNCTIONS, ast.ClassDef))
    return [statement, *([] if is_definition else top_level(statement))]


def bound_by(nodes: Iterable[ast.AST]) -> set[str]:
    names = set()
    for node in nodes:
        if isinstance(node, (*FUNCTIONS, ast.ClassDef)):
            names.add(node.name)
        elif isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, ast.arg):
            names.add(node.arg)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
    return names


def declared_outside(function: ast.AST) -> set[str]:
    declarations = [node for node in top_level(function) if isinstance(node, (ast.Global, ast.Nonlocal))]
    return {name for node in declarations for name in node.names}


def free_names(node: ast.AST) -> set[str]:
    """The names that the code takes from the scope around it."""
    if isinstance(node, ast.Name):
        return {node.id} if isinstance(node.ctx, ast.Load) else set()
    names = {name for child in ast.iter_child_nodes(node) for name in free_names(child)}
    if isinstance(node, (*FUNCTIONS, ast.Lambda)):
        return (names - bound_by(top_level(node))) | declared_outside(node)
    return names - bound_by(n for loop in getattr(node, "generators", []) for n in ast.walk(loop.target))


def trainer_call(statement: ast.AST) -> ast.Call | None:
    for node in nodes_of(statement):
        if isinstance(node, ast.Call):
            name = getattr(node.func, "id", getattr(node.func, "attr", ""))
            if name.endswith("Trainer"):
                return node
    return None


class TrainingScope:
    """The statements before a script's trainer that an import does not run, such as those of main()."""

    def __init__(self, tree: ast.Module) -> None:
        self.tree = tree
        self.function: ast.FunctionDef | None = None
        self.statements: list[ast.stmt] = []
        self.arguments: dict[str, ast.expr] = {}
        self.unknown: set[str] = set()  # names that only running the whole script gives a value
        kept = dict.fromkeys(without_training(tree).body)
        self.trains_on_import = len(kept) < len(tree.body)
        scopes: list[tuple[Any, list[ast.stmt]]] = [(None, [s for s in tree.body if s not in kept])]
        for node in kept:
            if isinstance(node, ast.FunctionDef):
                scopes.append((node, node.body))
            elif isinstance(node, ast.If) and "__name__" in free_names(node.test):
                scopes.append((None, node.body))
        for function, body in scopes:
            for at, statement in enumerate(body):
                if call := trainer_call(statement):
                    self.function, self.statements = function, body[:at]
                    self.arguments = {k.arg: k.value for k in call.keywords if k.arg in TRAINER_ARGUMENTS}
                    self.unknown = bound_by(nodes_of(statement)) | set(self.required_parameters())
        self.names = bound_by(node for statement in self.statements for node in nodes_of(statement))
        self.deferred = self.imports_for_training(kept)
        self.on_import = ast.Module([node for node in kept if node not in self.deferred], [])

    def imports_for_training(self, kept: Iterable[ast.stmt]) -> list[ast.stmt]:
        """The imports from the training's libraries whose names nothing else uses."""
        imports = [node for node in self.tree.body if getattr(node, "module", "") in TRAINING_LIBRARIES]
        if not any(getattr(node, "module", "") == "trl" for node in imports):
            return []
        used = {"*"}
        for node in kept:
            is_guard = isinstance(node, ast.If) and is_main_guard(node)
            skipped = getattr(node, "body", []) if is_guard or node is self.function else []
            used.update(*(free_names(part) for part in ast.iter_child_nodes(node) if part not in skipped))
        return [node for node in imports if not bound_by(nodes_of(node)) & used]

    def required_parameters(self) -> list[str]:
        if self.function is None:
            return []
        args = self.function.args
        names = [arg.arg for arg in args.args[: len(args.args) - len(args.defaults)]]
        return names + [arg.arg for arg, default in zip(args.kwonlyargs, args.kw_defaults) if not default]

    def definitions(self, name: str) -> list[ast.AST]:
        return [node for node in self.statements if name in bound_by(nodes_of(node))]

    def changed_by(self, statement: ast.stmt) -> set[str]:
        nodes = nodes_of(statement)
        stored = {root_name(node) for node in nodes if isinstance(getattr(node, "ctx", None), ast.Store)}
        calls = [node.value for node in nodes if isinstance(node, ast.Expr)]
        called = {root_name(call.func) for call in calls if isinstance(call, ast.Call)}
        assigned = self.names | bound_by(n for n in top_level(self.tree) if isinstance(n, ast.Name))
        return bound_by(nodes) | stored | (called & assigned)

    def needed_for(self, names: Iterable[str]) -> list[ast.stmt] | None:
        """The statements that create or change `names`, or what those use. None if they cannot run alone."""
        needed = {used for name in names for used in free_names(self.expression(name))}
        changes = {statement: self.changed_by(statement) for statement in self.statements}
        # A definition at the top level sees only those names of a function that it declares global.
        hidden = self.names | self.unknown if self.function else set()
        hidden -= declared_outside(self.function) if self.function else set()
        definitions = [node for node in self.tree.body if isinstance(node, (*FUNCTIONS, ast.ClassDef))]
        while True:
            chosen = [statement for statement in self.statements if changes[statement] & needed]
            used = {name for statement in chosen for name in free_names(statement)}
            used |= {
                name for node in definitions if node.name in needed for name in free_names(node) - hidden
            }
            if used <= needed:
                return None if needed & self.unknown else chosen
            needed |= used

    def expression(self, name: str) -> ast.expr:
        return self.arguments.get(name) or ast.Name(name, ast.Load())

    def set_up(self, module: ModuleType, names: Iterable[str]) -> None:
        """Runs what `names` need, and puts them in the imported module."""
        names = [name for name in names if name in {*self.names, *self.arguments, *vars(module)}]
        statements = self.needed_for(names)
        if statements is None:
            return
        values = ast.Dict([ast.Constant(name) for name in names], [self.expression(name) for name in names])
        scope, file = vars(module), str(module.__file__)

        def run(tree: ast.Module | ast.Expression, into: dict[str, Any]) -> Any:
            mode = "exec" if isinstance(tree, ast.Module) else "eval"
            return eval(compile(ast.fix_missing_locations(tree), file, mode, dont_inherit=True), scope, into)

        future: list[ast.stmt] = [s for s in self.tree.body if getattr(s, "module", "") == "__future__"]
        used = free_names(ast.Module([*statements, ast.Expr(values)], []))
        run(ast.Module([node for node in self.deferred if bound_by(nodes_of(node)) & used], []), scope)
        if self.function is None:
            run(ast.Module(future + statements, []), scope)
            scope.update(run(ast.Expression(values), scope))
            return
        shortened = copy.copy(self.function)
        declarations = [node for node in self.statements if isinstance(node, ast.Global)]
        shortened.body, shortened.decorator_list = [*declarations, *statements, ast.Return(values)], []
        defined: dict[str, Any] = {}
        run(ast.Module([*future, shortened], []), defined)
        scope.update(defined[shortened.name](**dict.fromkeys(self.required_parameters())) or {})
