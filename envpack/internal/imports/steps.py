"""Evaluates a module's top level, and prints its imports and its changes to sys.path, in order.

Only statements that do nothing but compute paths are run, against stand-ins for `os`, `sys` and `site`. What another
statement assigns is unknown, and so is all that depends on it: a guess could ship a module that the job never imports.
"""

import ast
import json
import os
import pathlib
import sys
from types import SimpleNamespace
from typing import Any, Dict, List, Sequence, Set

HARMLESS_SYNTAX = set(
    """Expr Assign AugAssign AnnAssign Delete Name Attribute Call keyword Starred Load Store Del Constant Str Num
    NameConstant JoinedStr FormattedValue List Tuple Subscript Index Slice BinOp Add Div UnaryOp USub Not BoolOp And Or
    Compare Eq NotEq In NotIn Is IsNot IfExp Pass""".split()
)
OS_MEMBERS = {"path", "pardir", "curdir", "sep", "getcwd", "chdir", "fspath"}
HARMLESS_MEMBERS = OS_MEMBERS | set(
    """sys argv insert append extend pop remove addsitedir dirname basename abspath realpath normpath expanduser join
    split format Path cwd home parent parents resolve absolute joinpath as_posix""".split()
)
LOOKS_AT_DISK = {"exists", "isdir", "isfile", "is_dir", "is_file"}
OWN_ENTRIES = "the interpreter's own entries"


class Arguments:
    """Knows only the script's name. A dict would deny having `--dev`."""

    def __init__(self, script: str) -> None:
        self.known = {0: script}

    def __getitem__(self, index: int) -> str:
        return self.known[index]


class Evaluation:
    def __init__(self, script: str, module: str) -> None:
        self.steps: List[Dict[str, Any]] = []
        self.sought: List[str] = []
        self.may_not_run = False
        self.sys = SimpleNamespace(path=[os.path.dirname(script), OWN_ENTRIES], argv=Arguments(script))
        self.modules = {
            "sys": self.sys,
            "site": SimpleNamespace(addsitedir=lambda directory: self.sys.path.append(os.fspath(directory))),
            "os": SimpleNamespace(sys=self.sys, **{name: getattr(os, name) for name in OS_MEMBERS}),
            "os.path": os.path,
            "pathlib": pathlib,
        }
        self.names: Dict[str, Any] = {"__builtins__": {"str": str}, "__file__": module, "__name__": "a module"}
        if module == script:
            self.names.update(__name__="__main__", __package__=None)

    def run(self, statements: Sequence[ast.stmt]) -> None:
        for statement in statements:
            try:
                self.run_one(statement)
            except Exception:
                self.forget(statement)
                self.note_unknown(statement)

    def run_one(self, statement: ast.stmt) -> None:
        if isinstance(statement, ast.Import):
            for alias in statement.names:
                top = alias.name.partition(".")[0]
                self.steps.append({"Module": top})
                self.bind(alias.asname or top, self.modules.get(alias.name if alias.asname else top))
        elif isinstance(statement, ast.ImportFrom):
            source = "" if statement.level else statement.module or ""
            self.steps.append({"Module": source.partition(".")[0]})
            for alias in statement.names:
                member = getattr(self.modules.get(source), alias.name, None)
                self.bind(alias.asname or alias.name, member if alias.name in HARMLESS_MEMBERS else None)
        elif isinstance(statement, ast.Try):
            self.run(statement.body + statement.orelse)
            only_imports = all(isinstance(tried, (ast.Import, ast.ImportFrom)) for tried in statement.body)
            for handler in statement.handlers:
                if only_imports:
                    self.run_fallback(handler.body)
                else:
                    self.note_unknown(handler)
            self.run(statement.finalbody)
        elif isinstance(statement, ast.If):
            self.run(statement.body if self.holds(statement.test) else statement.orelse)
        elif isinstance(statement, ast.For) and isinstance(statement.target, ast.Name):
            if any(isinstance(node, (ast.Break, ast.Continue)) for node in ast.walk(statement)):
                raise ValueError("some rounds may not run")
            for item in list(self.value(statement.iter)):
                self.bind(statement.target.id, item)
                self.run(statement.body)
        else:
            program = ast.parse("")
            program.body = [checked(statement, HARMLESS_MEMBERS)]
            before = list(self.sys.path)
            exec(compile(program, "", "exec"), self.names)
            self.note_changes(before)

    def run_fallback(self, statements: Sequence[ast.stmt]) -> None:
        """What a failed import's handler adds goes last, where it serves only imports that would fail."""
        before = self.may_not_run, self.names
        self.names = dict(self.names)
        self.may_not_run = True
        self.run(statements)
        self.may_not_run, self.names = before

    def value(self, expression: ast.expr, members: Set[str] = HARMLESS_MEMBERS) -> Any:
        return eval(compile(ast.Expression(checked(expression, members)), "", "eval"), self.names)

    def holds(self, condition: ast.expr) -> bool:
        for node in ast.walk(condition):
            if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr in LOOKS_AT_DISK:
                self.sought.append(os.path.abspath(self.value(node.args[0] if node.args else node.func.value)))
        return bool(self.value(condition, HARMLESS_MEMBERS | LOOKS_AT_DISK))

    def note_changes(self, before: List[Any]) -> None:
        last = self.may_not_run
        for at, entry in enumerate(self.sys.path):
            last = last or entry is OWN_ENTRIES
            if isinstance(entry, str) and not any(entry is old for old in before):  # import passes over a Path
                self.steps.append({"Dir": os.path.abspath(entry), "At": at, "Last": last})
        for entry in before:
            if isinstance(entry, str) and entry not in self.sys.path and not self.may_not_run:
                self.steps.append({"Dropped": os.path.abspath(entry)})

    def note_unknown(self, code: ast.AST) -> None:
        self.steps += [{"UnknownLine": line} for line in lines_that_grow_sys_path(code)]

    def bind(self, name: str, value: Any) -> None:
        self.names[name] = value
        if value is None:
            del self.names[name]

    def forget(self, statement: ast.stmt) -> None:
        if hasattr(statement, "name"):  # a function or a class, whose variables are its own
            self.bind(statement.name, None)
            return
        for node in ast.walk(statement):
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                self.bind(node.id, None)


def checked(tree: Any, members: Set[str]) -> Any:
    for node in ast.walk(tree):
        if type(node).__name__ not in HARMLESS_SYNTAX or getattr(node, "attr", "path") not in members:
            raise ValueError("it may do more than compute a path")
    return tree


def lines_that_grow_sys_path(code: ast.AST) -> List[int]:
    changed = []
    for node in ast.walk(code):
        if isinstance(node, ast.Attribute) and node.attr in ("insert", "append", "extend"):
            changed.append(node.value)
        elif isinstance(node, (ast.Attribute, ast.Subscript)) and isinstance(node.ctx, ast.Store):
            changed.append(node.value if isinstance(node, ast.Subscript) else node)
    return [node.lineno for node in changed if isinstance(node, ast.Attribute) and is_sys_path(node)]


def is_sys_path(node: ast.Attribute) -> bool:
    return node.attr == "path" and getattr(node.value, "id", getattr(node.value, "attr", "")) == "sys"


def main(script: str, module: str, directory: str) -> None:
    if os.path.isdir(directory):
        os.chdir(directory)
    evaluation = Evaluation(script, module)
    try:
        evaluation.run(ast.parse(pathlib.Path(module).read_bytes()).body)
    except (SyntaxError, ValueError):
        pass  # Python reports it when the job runs
    print(json.dumps({"Steps": evaluation.steps, "Sought": evaluation.sought}))


main(*sys.argv[1:])
