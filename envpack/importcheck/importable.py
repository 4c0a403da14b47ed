"""Prints the modules that are built in or loaded at start-up, and those of its arguments that a finder knows."""

import sys

names = [name for name in list(sys.builtin_module_names) + list(sys.modules) if "." not in name]
sys.path[:] = filter(None, sys.path)

import importlib.util  # noqa: E402

for name in sys.argv[1:]:
    try:
        if importlib.util.find_spec(name):
            names.append(name)
    except ImportError:
        pass
    except Exception:  # A finder that fails here may work for the job.
        names.append(name)
sys.stdout.buffer.write(("\n" + "\n".join(names)).encode())
