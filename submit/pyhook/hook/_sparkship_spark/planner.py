"""Gives Spark 4's data sources and UDTFs an interpreter that starts on a client's driver and on the executors.

Spark starts such a function's interpreter on the driver too, where a path relative to an executor's directory leads
nowhere. They get bash instead, which exists on both sides, and a start-up file that execs the right Python.
"""

import sys
from typing import Any

from . import NODE_PYTHON, SESSION, session

# Bash expands this. Only the driver's host has the variable.
START_FILE = "${SPARKSHIP_HOOK:-./sparkship_env/.sparkship}/start-worker.sh"


class BashContext:
    """A SparkContext whose Python workers start through bash."""

    def __init__(self, context: Any) -> None:
        self._context = context
        self.pythonExec = self._sparkship_python = "/bin/bash"
        python = session()["Python"] or sys.executable
        self.environment = dict(context.environment, BASH_ENV=START_FILE, SPARKSHIP_WORKER_PYTHON=python)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)


def runs_on_driver_too(function: Any) -> bool:
    return isinstance(function, type) and any(hasattr(function, name) for name in ("analyze", "reader"))


def patch(module: Any) -> None:
    if not SESSION or "pyspark.core" not in sys.modules:
        return
    wrap = module._wrap_function

    def _wrap_function(context: Any, function: Any, *args: Any, **kwargs: Any) -> Any:
        if runs_on_driver_too(function) and context.pythonExec == NODE_PYTHON:
            context = BashContext(context)
        return wrap(context, function, *args, **kwargs)

    module._wrap_function = _wrap_function
