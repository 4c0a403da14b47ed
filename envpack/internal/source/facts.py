"""Prints one line for each module that is named: the hash of its content, and the note that facts.go decodes."""

import ast
import hashlib
import re
import sys
from typing import Any, Dict, List, Optional, Set, Tuple

# How certain it is that a piece of code runs, and that its failure ends the program.
SURE, IN_MAIN, LATER, OPTIONAL = "SMLO"
FUNCTIONS = {"FunctionDef", "AsyncFunctionDef", "Lambda"}
BRANCHES = set(
    "If IfExp BoolOp For AsyncFor While Try TryStar With AsyncWith Match Assert ListComp SetComp DictComp".split()
) | {"GeneratorExp", "Compare", "AnnAssign", "TypeAlias"}
EXITS = set("exit quit _exit SystemExit execv execve execvp execvpe execl execle execlp execlpe".split())
IMPORT_STATE = {"path", "modules", "meta_path", "path_hooks", "path_importer_cache", "__dict__", "*"}
SUPPLIERS = set(
    """addsitedir addpackage addPyFile addArtifact addArtifacts pyFiles install_pypi_package __path__ __builtins__
    exec execfile exec_module load_module load_source run_path run_module declare_namespace""".split()
)
SUPPLYING_SETTINGS = ("spark.submit.pyFiles", "spark.jars", "sys.modules", "sys.path")
FETCHERS = set(
    """subprocess system popen Popen check_call check_output pip ensurepip
    extractall unpack_archive copytree symlink symlink_to urlretrieve addFile""".split()
)
STATS = set("getmtime getctime getsize st_mtime st_mtime_ns st_ctime st_ctime_ns st_size ST_MTIME ST_SIZE".split())
JOINS = {"join", "joinpath", "Path", "PurePath", "PosixPath", "PurePosixPath"}
FIELD = re.compile(r"\{[^{}]*\}|%(\(\w+\))?[-0-9.]*[sdrif]")
NO_PATH = re.compile(r"[\x00-\x1f\ud800-\udfff]|://|^[*/. ]*$")
RUN_TIME = "\uffff"


def kind(node: Any) -> str:
    return type(node).__name__


def literal(node: Any) -> Any:
    """Python 3.7 and older have a class for each type of constant."""
    field = {"Constant": "value", "Str": "s", "Num": "n"}.get(kind(node))
    return getattr(node, field) if field else None


def last_name(node: Any) -> str:
    return str(getattr(node, "id", None) or getattr(node, "attr", ""))


def is_main_test(node: Any) -> bool:
    if kind(node) != "Compare" or [kind(op) for op in node.ops] != ["Eq"]:
        return False
    sides = [node.left, node.comparators[0]]
    return "__name__" in map(last_name, sides) and "__main__" in map(literal, sides)


class Module:
    def __init__(self) -> None:
        self.fields: Dict[str, None] = {}
        self.names_of_sys = {"sys"}
        self.exits = set(EXITS)
        self.failures: Set[int] = set()
        self.chained: Set[int] = set()
        self.defines_exit = self.may_have_ended = False

    def add(self, field: str) -> None:
        self.fields[field] = None

    def read(self, tree: ast.AST) -> None:
        """Visits the nodes in source order, with no recursion: generated code nests deeply."""
        stack: List[Tuple[Any, str, bool, bool]] = [(tree, SURE, False, False)]
        while stack:
            node, certainty, in_function, in_main = stack.pop()
            name = kind(node)
            if name == "Expr" and literal(node.value) is not None:
                continue  # a docstring
            if name in ("Name", "Attribute"):
                self.name(node, in_function, in_main)
            elif name in ("Import", "ImportFrom"):
                self.statement(node, certainty)
            elif name == "Call":
                self.call(node, certainty)
                if not in_function:
                    self.may_have_ended |= self.defines_exit
                    self.add("c")
            elif name == "keyword" and node.arg in SUPPLIERS:
                self.add("p")
            if name in ("Constant", "Str", "JoinedStr", "BinOp", "Call") and id(node) not in self.chained:
                self.path(self.text(node))

            children = list(ast.iter_child_nodes(node))
            if name == "JoinedStr":
                children = [child for child in children if kind(child) == "FormattedValue"]
            elif name == "If" and is_main_test(node.test):
                stack += [(child, OPTIONAL, in_function, in_main) for child in reversed(node.orelse)]
                children, in_main, certainty = node.body, True, IN_MAIN if certainty == SURE else certainty
            elif name in BRANCHES:
                certainty = OPTIONAL
            elif name in FUNCTIONS:
                in_function, certainty = True, OPTIONAL if certainty == OPTIONAL else LATER
            stack += [(child, certainty, in_function, in_main) for child in reversed(children) if child._fields]

    def name(self, node: Any, in_function: bool, in_main: bool) -> None:
        word = last_name(node)
        if word == "__file__":
            self.add("f")
        elif word in STATS:
            self.add("t")
        elif word in SUPPLIERS or word == "__import__" and kind(node.ctx) == "Store":
            self.add("p")
        elif word in FETCHERS:
            self.add("g")
        elif word in IMPORT_STATE and last_name(getattr(node, "value", None)) in self.names_of_sys:
            self.add("p")
        elif word in self.exits and id(node) not in self.failures:
            self.defines_exit = True
            self.may_have_ended |= not in_function
            if not in_main:
                self.add("x")

    def statement(self, node: Any, certainty: str) -> None:
        if kind(node) == "Import":
            for alias in node.names:
                self.imports(node, certainty, alias.name, [])
                if alias.name == "sys" and alias.asname:
                    self.names_of_sys.add(alias.asname)
                elif alias.name == "subprocess" and alias.asname:
                    self.add("g")
            return
        names = [alias.name for alias in node.names]
        self.imports(node, certainty, "." * node.level + (node.module or ""), names)
        self.exits.update(alias.asname for alias in node.names if alias.name in EXITS and alias.asname)
        if FETCHERS.intersection(names + [(node.module or "").partition(".")[0]]):
            self.add("g")
        if SUPPLIERS.intersection(names) or node.module == "sys" and IMPORT_STATE.intersection(names):
            self.add("p")

    def call(self, node: Any, certainty: str) -> None:
        function = last_name(node.func)
        arguments = node.args + [keyword.value for keyword in node.keywords]
        first = literal(arguments[0]) if arguments else None
        if function in ("exit", "quit", "_exit", "SystemExit") and first:
            self.failures.add(id(node.func))  # The job fails there as surely as at an import.
        elif function in ("getattr", "setattr", "vars") and arguments and last_name(arguments[0]) in self.names_of_sys:
            if len(arguments) < 2 or literal(arguments[1]) in IMPORT_STATE | {None}:
                self.add("p")
        elif function in ("import_module", "__import__") and arguments:
            # Anyone may define a function of this name, so the call is never sure to import.
            certainty = OPTIONAL if certainty == OPTIONAL else LATER
            module = self.text(arguments[0])
            if module.startswith(".") and len(arguments) > 1 and isinstance(literal(arguments[1]), str):
                module = literal(arguments[1]) + "." + module.lstrip(".")
            if RUN_TIME in module:
                self.add("g")
                module = module.partition(RUN_TIME)[0].rpartition(".")[0]
            if module == "sys":
                self.add("p")
            if all(part.isidentifier() for part in module.lstrip(".").split(".")):
                self.imports(node, certainty, module, [])

    def imports(self, node: Any, certainty: str, module: str, names: List[str]) -> None:
        if self.may_have_ended and certainty != OPTIONAL:
            certainty = LATER
        letter = "r" if module.startswith(".") else "i"
        before = "".join(effect if effect in self.fields else "-" for effect in "pgc")
        self.add(" ".join([letter + certainty + before + str(node.lineno), module] + names))

    def text(self, node: Any, depth: int = 0) -> str:
        """Returns the text that an expression makes, with RUN_TIME for each part that only a run can tell."""
        name, value = kind(node), literal(node)
        if isinstance(value, str):
            return value
        operator = kind(node.op) if name == "BinOp" else last_name(node.func) if name == "Call" else ""
        parts: List[Any] = []
        between = "/"
        if name == "JoinedStr":
            parts, between = node.values, ""
        elif name == "BinOp" and operator in ("Add", "Div"):
            parts, between = [node.left, node.right], "" if operator == "Add" else "/"
        elif name == "BinOp" and operator == "Mod" or name == "Call" and operator == "format":
            template = literal(node.left if name == "BinOp" else getattr(node.func, "value", None))
            return FIELD.sub(RUN_TIME, template) if isinstance(template, str) else RUN_TIME
        elif name == "Call" and operator in JOINS and literal(getattr(node.func, "value", None)) is None:
            parts = ([getattr(node.func, "value", None)] if operator == "joinpath" else []) + node.args
        if not parts or depth > 50:
            return RUN_TIME
        self.chained.add(id(node))
        return between.join(self.text(part, depth + 1) for part in parts)

    def path(self, text: str) -> None:
        if text == RUN_TIME or len(text) > 1024:
            return
        if text.startswith(SUPPLYING_SETTINGS):
            self.add("p")
        for form in (text, FIELD.sub(RUN_TIME, text)):  # A template may be filled in far from where it stands.
            form = re.sub(RUN_TIME + "+", "*", re.sub("^(file:/*(?=/)|(" + RUN_TIME + "+/)+)", "", form))
            if not NO_PATH.search(form):
                self.add("s" + form)


def note(source: bytes) -> str:
    module = Module()
    tree: Optional[ast.AST] = None
    try:
        tree = ast.parse(source)
        compile(source, "", "exec", dont_inherit=True)  # The parser alone allows `return` outside a function.
    except SyntaxError as error:
        module.add("e{} {}".format(max(error.lineno or 1, 1), re.sub(r"[\0\n]", " ", error.msg)))
    except (ValueError, RecursionError, MemoryError):
        return "o\0"
    if tree:
        module.read(tree)
    return "".join(field + "\0" for field in module.fields)


for path in sys.argv[1:]:
    try:
        with open(path, "rb") as file:
            content = file.read()
    except OSError:
        content = b""
    sys.stdout.buffer.write((hashlib.sha256(content).hexdigest() + note(content) + "\n").encode("utf-8", "replace"))
