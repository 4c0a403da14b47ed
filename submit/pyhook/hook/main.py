"""Stands in for the application file under `--ship-main`."""

import importlib
import operator
import os
import runpy
import sys
from typing import Any

NAME = "@NAME@"


def console_script() -> Any:
    """Returns the function behind the console script NAME, or None."""
    if sys.hexversion < 0x03080000:
        program = os.path.join(os.path.dirname(sys.executable), NAME)
        return (lambda: runpy.run_path(program, run_name="__main__") and None) if os.path.isfile(program) else None
    for distribution in importlib.import_module("importlib.metadata").distributions():
        for entry in distribution.entry_points:
            if entry.group == "console_scripts" and entry.name == NAME:
                return entry.load()
    return None


def main() -> Any:
    file = globals().pop("__file__", None)  # This file is no part of the job.
    if file and getattr(sys.modules.get("_sparkship_job"), "container", None) == os.getcwd():
        # A node's Python moves to the job's working directory for a command, but not for a file that it does not know.
        with open(file, encoding="utf-8") as source:
            os.execv(sys.executable, [sys.executable, "-c", source.read()] + sys.argv[1:])
    if file and os.path.realpath(sys.path[0]) == os.path.dirname(os.path.realpath(file)):
        del sys.path[0]
    sys.argv[0] = NAME
    module, _, attributes = NAME.partition(":")
    function = None if attributes else console_script()
    if function is not None:
        return function()
    sys.path.insert(0, os.getcwd())  # As `python -m` does.
    if not attributes:
        runpy.run_module(module, run_name="__main__", alter_sys=True)
        return None
    return operator.attrgetter(attributes)(importlib.import_module(module))()


if __name__ == "__main__":
    sys.exit(main())
