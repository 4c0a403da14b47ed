"""Imports modules, and writes down which shared libraries that loads from outside the environment.

Its arguments are the file to write to, the environment's directories and the framework's packages, each joined as in
PATH, and the modules. Each record ends with a NUL, and is written at once, since the next import may never return.
It is a library's absolute path or, after an import has failed, a name in a site directory that may be the reason.
"""

import importlib.machinery
import os
import sys
from typing import Any, List, Set, Tuple


class OnlyInstalled:
    """Hides the job's own code, which a package could otherwise find through a plug-in or an editable install."""

    def __init__(self, installed: Tuple[str, ...]) -> None:
        self.installed = installed
        # The modules outside the standard library that have been looked for.
        self.wanted: Set[str] = set()

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if path is not None:
            return None
        self.wanted.add(name)
        for finder in sys.meta_path:
            spec = finder.find_spec(name, None) if finder is not self and hasattr(finder, "find_spec") else None
            if spec is not None:
                places = [spec.origin] if spec.has_location else list(spec.submodule_search_locations or [])
                if not all(os.path.abspath(str(place)).startswith(self.installed) for place in places):
                    raise ModuleNotFoundError("No module named %r" % name, name=name)
                if name in getattr(sys, "stdlib_module_names", ()):
                    self.wanted.discard(name)
                return spec
        return None


def mapped() -> Set[str]:
    with open("/proc/self/maps", "rb") as maps:
        rows = [line.rstrip(b"\n").split(None, 5) for line in maps]
    return {os.fsdecode(row[5]) for row in rows if len(row) == 6 and b"x" in row[1] and row[5].startswith(b"/")}


def names_of(library: str) -> List[str]:
    directory, base = os.path.split(library)
    links = [os.path.join(directory, name) for name in sorted(os.listdir(directory)) if name[:5] == base[:5]]
    return [link for link in links if os.path.realpath(link) == library]


def main(report: str, directories: str, framework: str, *modules: str) -> None:
    own = [os.path.dirname(os.__file__)] + directories.split(os.pathsep)
    own += [entry for entry in sys.path if os.path.basename(entry) == "lib-dynload"]
    installed = tuple(form(directory) + "/" for directory in own for form in (os.path.abspath, os.path.realpath))
    finder = OnlyInstalled(installed)
    sys.meta_path.insert(0, finder)
    # A job that was installed from a wheel looks like any library, but gets no further than this import.
    sys.modules.update(dict.fromkeys(framework.split(os.pathsep)))  # type: ignore[arg-type]
    del sys.argv[1:]
    seen = mapped()
    with open(report, "wb", buffering=0) as out:
        for module in modules:
            try:
                importlib.import_module(module)
            except BaseException as error:
                if isinstance(error, ImportError) and error.name:
                    finder.wanted.add(error.name)
                for name in finder.wanted:
                    for suffix in ["", *importlib.machinery.all_suffixes()]:
                        out.write(os.fsencode(name.replace(".", "/") + suffix) + b"\0")
            for library in sorted(mapped() - seen):
                seen.add(library)
                if not library.startswith(installed) and "/gconv/" not in library and os.path.exists(library):
                    out.write(b"".join(os.fsencode(name) + b"\0" for name in names_of(library)))
    os._exit(0)  # waits for no thread that a package has started


main(*sys.argv[1:])
