"""Sends the driver's sys.path with each function.

The path is part of the function's own pickle. A variable would not do: where Spark evaluates several UDFs in one
worker, it starts that worker with the variables of the first.
"""

import operator
import os
import sys
import zlib
from typing import Any, Callable, Dict, List, Tuple

from . import NODE_PYTHON, shipped_job


class Call:
    """Unpickles as the result of a call. Its arguments are unpickled first, from left to right."""

    def __init__(self, function: Callable[..., Any], *args: Any) -> None:
        self._call = function, args

    def __reduce__(self) -> Tuple[Any, ...]:
        return self._call


def patch(module: Any) -> None:
    prepare = module._prepare_for_python_RDD

    def _prepare_for_python_RDD(sc: Any, command: Any) -> Any:
        if sc.pythonExec != NODE_PYTHON and not getattr(sc, "_sparkship_python", None):
            return prepare(sc, command)
        resolve = os.path.abspath if sc.pythonExec == sys.executable else os.path.realpath
        paths = driver_path(resolve)
        first = Call(before_unpickling(), paths, origins(resolve), sys.prefix)
        pickled, broadcasts, variables, includes = prepare(sc, Call(operator.getitem, (first, command), 1))
        # Spark reuses a worker only for the same variables, so none has imported a module from another path.
        variables = dict(variables, SPARKSHIP_PATH_SUM=str(zlib.crc32(ascii(paths).encode())))
        return pickled, broadcasts, variables, includes

    module._prepare_for_python_RDD = _prepare_for_python_RDD


def driver_path(resolve: Callable[[str], str]) -> List[str]:
    portable = shipped_job().portable if shipped_job() else str
    entries = (entry for entry in sys.path if isinstance(entry, str))
    return list(dict.fromkeys(portable(resolve(entry)) for entry in entries))


def origins(resolve: Callable[[str], str]) -> Dict[str, str]:
    """Says which directory each top-level module came from, since sys.path may have changed after the import."""
    portable = shipped_job().portable if shipped_job() else str
    found = {}
    for name, module in list(sys.modules.items()):
        # Asking a lazy module for an attribute would load it.
        file = vars(module).get("__file__") if "." not in name and type(module) is type(sys) else None
        if isinstance(file, str) and name != "__main__":
            directory, base = os.path.split(file)
            found[name] = os.path.dirname(directory) if base.startswith("__init__.") else directory
    places = {directory: portable(resolve(directory)) for directory in set(found.values())}
    return {name: places[directory] for name, directory in found.items()}


def before_unpickling() -> Callable[[List[str], Dict[str, str], str], None]:
    """Returns a nested function, which cloudpickle sends by value: the worker need not have this module."""

    def adopt(paths: Any, origins: Any, prefix: str) -> None:
        for at, entry in enumerate(vars(sys).get("_sparkship_path", ())):  # Another UDF of this task may need it.
            if entry not in paths:
                paths.insert(at, entry)
        vars(sys)["_sparkship_path"] = paths
        job = sys.modules.get("_sparkship_job")
        if job is None or not job.container:
            if sys.prefix == prefix:
                sys.path[:] = dict.fromkeys(paths + sys.path + sorted(origins.values()))
            return
        from pyspark import SparkFiles

        if SparkFiles._root_directory == ".":  # That is the JVM's working directory, which is not ours.
            SparkFiles._root_directory = job.container
            for at, entry in enumerate(sys.path):
                if isinstance(entry, str) and entry.split("/")[0] == "." and os.path.exists(job.container + entry[1:]):
                    sys.path[at] = job.container + entry[1:]
            sys.path[:] = dict.fromkeys(sys.path)
        job.link_brought()
        job.adopt(paths)
        job.origins.update(origins)

    return adopt
