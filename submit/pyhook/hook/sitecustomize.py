"""Gives data sources and UDTFs an interpreter that starts on the driver and on the executors."""

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any, Optional, Sequence

# Bash expands this. Only the driver has the variable.
START_FILE = "${SPARKSHIP_PLANNER:-./sparkship_env/.sparkship}/start-worker.sh"


class BashContext:
    """A SparkContext whose Python workers start through bash."""

    def __init__(self, context: Any) -> None:
        self._context = context
        self.pythonExec = "/bin/bash"
        self.environment = dict(context.environment, BASH_ENV=START_FILE)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)


def runs_on_driver_too(function: Any) -> bool:
    return isinstance(function, type) and any(hasattr(function, name) for name in ("analyze", "reader"))


def patch(udf_module: Any) -> None:
    wrap = udf_module._wrap_function

    def wrap_function(context: Any, function: Any, *args: Any, **kwargs: Any) -> Any:
        if runs_on_driver_too(function) and context.pythonExec == "./sparkship_env/bin/python":
            context = BashContext(context)
        return wrap(context, function, *args, **kwargs)

    udf_module._wrap_function = wrap_function


class PatchOnImport:
    """Patches pyspark.sql.udf as it is imported, before other modules copy its names."""

    def find_spec(
        self, name: str, path: Optional[Sequence[str]], target: Optional[ModuleType] = None
    ) -> Optional[ModuleSpec]:
        spec = PathFinder.find_spec(name, path) if name == "pyspark.sql.udf" else None
        if spec is not None:
            spec.loader = PatchingLoader(spec.loader)  # type: ignore[assignment]
        return spec


class PatchingLoader:
    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        exec(self._loader.get_code(module.__name__), vars(module))  # zipimport has no exec_module before 3.10.
        patch(module)


def step_aside() -> None:
    """Runs the sitecustomize that this one hides, if there is one."""
    here = os.path.dirname(__file__)
    sys.path[:] = [entry for entry in sys.path if entry != here]
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, this)


sys.meta_path.insert(0, PatchOnImport())
step_aside()
