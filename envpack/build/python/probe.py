"""Prints what sparkship needs to know of this interpreter before it builds on it."""

import importlib.util
import json
import os
import site
import sys
import sysconfig


def base_program() -> str:
    if sys.prefix != sys.base_prefix:
        program = "{}/bin/python{}.{}".format(sys.base_prefix, *sys.version_info[:2])
        if os.path.exists(program):
            return program
    return sys.executable


def pip_directory() -> str:
    spec = importlib.util.find_spec("pip")
    return os.path.dirname(spec.origin or "") if spec else ""


answer = {
    "Version": sys.version_info[:3],
    "Base": os.path.realpath(base_program()),
    "SitePackages": sysconfig.get_path("purelib"),
    "Sites": [path for path in site.getsitepackages() if path in sys.path],
    "Pip": pip_directory(),
}
print(f"\n{json.dumps(answer)}")
