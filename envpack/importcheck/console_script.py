"""Prints what a console script runs, as `module:function`; `?` if that cannot be told; and nothing if there is none.

The arguments are its name, and the entries that the job's import path has besides the interpreter's own.
"""

import os
import sys

sys.path[:] = filter(None, sys.path)


def target(name: str, entries: "list[str]") -> str:
    if sys.hexversion < 0x03080000:
        return "?" if os.path.isfile(os.path.join(os.path.dirname(sys.executable), name)) else ""
    metadata = __import__("importlib.metadata").metadata
    # Only the second list asks the finders that serve the interpreter's own path.
    everything = list(metadata.distributions(path=entries)) + list(metadata.distributions())
    found = {
        "".join(entry.value.partition("[")[0].split())
        for distribution in everything
        for entry in distribution.entry_points
        if entry.group == "console_scripts" and entry.name == name
    }
    return "?" if len(found) > 1 else "".join(found)


sys.stdout.buffer.write(b"\0" + target(sys.argv[1], sys.argv[2:]).encode())
