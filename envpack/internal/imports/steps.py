"""Rehearses a module's top level, and prints its imports and its additions to sys.path, in order.

Only statements that do nothing but compute paths are run, against stand-ins for `sys` and `site`. What another
statement assigns is unknown, and so is all that depends on it: a guess could ship a module that the job never imports.
"""

import ast
import json
import os
import pathlib
import sys
from types import SimpleNamespace
from typing import Any, Dict, List, Sequence

HARMLESS_SYNTAX = set(
    """Expr Assign AugAssign AnnAssign Name Attribute Call keyword Starred Load Store Constant Str Num NameConstant
    JoinedStr FormattedValue List Tuple Subscript Index Slice BinOp Add Div UnaryOp USub Not BoolOp And Or Compare
    Eq NotEq In NotIn Is IsNot IfExp For If Pass""".split()
)
HARMLESS_MEMBERS = set(
    """path insert append extend addsitedir dirname basename abspath realpath normpath expanduser join split
    pardir curdir sep getcwd chdir fspath Path cwd home parent parents resolve absolute joinpath as_posix""".split()
)
OWN_ENTRIES = "the interpreter's own entries"


class Rehearsal:
    def __init__(self, script: str, module: str) -> None:
        self.steps: List[Dict[str, Any]] = []
        self.sys = SimpleNamespace(path=[os.path.dirname(script), OWN_ENTRIES])
        site = SimpleNamespace(addsitedir=lambda directory: self.sys.path.append(os.fspath(directory)))
        self.modules = {"sys": self.sys, "site": site, "os": os, "os.path": os.path, "pathlib": pathlib}
        self.names: Dict[str, Any] = {"__builtins__": {"str": str}, "__file__": module, "__name__": "a module"}
        if module == script:
            self.names.update(__name__="__main__", __package__=None)

    def run(self, statements: Sequence[ast.stmt]) -> None:
        for statement in statements:
            try:
                self.run_one(statement)
            except Exception:
                self.forget(statement)
                self.steps += [{"UnknownLine": line} for line in lines_that_grow_sys_path(statement)]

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
            self.run(statement.body + statement.orelse + statement.finalbody)
        elif isinstance(statement, ast.If):
            holds = eval(compile(ast.Expression(checked(statement.test)), "", "eval"), self.names)
            self.run(statement.body if holds else statement.orelse)
        else:
            program = ast.parse("")
            program.body = [checked(statement)]
            before = list(self.sys.path)
            exec(compile(program, "", "exec"), self.names)
            self.note_additions(before)

    def note_additions(self, before: List[Any]) -> None:
        last = False
        for at, entry in enumerate(self.sys.path):
            last = last or entry is OWN_ENTRIES
            if isinstance(entry, str) and not any(entry is old for old in before):  # import passes over a Path
                self.steps.append({"Dir": os.path.abspath(entry), "At": at, "Last": last})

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


def checked(tree: Any) -> Any:
    for node in ast.walk(tree):
        if type(node).__name__ not in HARMLESS_SYNTAX or getattr(node, "attr", "path") not in HARMLESS_MEMBERS:
            raise ValueError("it may do more than compute a path")
    return tree


def lines_that_grow_sys_path(statement: ast.stmt) -> List[int]:
    sys_path = ast.dump(ast.parse("sys.path", mode="eval").body)
    members = [node for node in ast.walk(statement) if isinstance(node, ast.Attribute)]
    return [m.lineno for m in members if m.attr in ("insert", "append", "extend") and ast.dump(m.value) == sys_path]


def main(script: str, module: str) -> None:
    rehearsal = Rehearsal(script, module)
    try:
        rehearsal.run(ast.parse(pathlib.Path(module).read_bytes()).body)
    except (SyntaxError, ValueError):
        pass  # Python reports it when the job runs
    print(json.dumps(rehearsal.steps))


main(*sys.argv[1:])
