"""Loads sparkship's hook into a driver on the submitting host. Every Python that inherits PYTHONPATH runs this file."""

import os
import sys


def step_aside():
    # type: () -> None
    """Runs the sitecustomize that this one hides, if there is one."""
    here = os.path.dirname(__file__)
    sys.path[:] = [entry for entry in sys.path if entry != here]
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if getattr(error, "name", __name__) != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, this)


if sys.hexversion >= 0x03060000:
    import _sparkship_spark

    try:
        step_aside()
    finally:
        _sparkship_spark.START_PATH[:] = sys.path
else:
    step_aside()
