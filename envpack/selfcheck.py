"""Prints where this interpreter finds itself, and which of the standard library's native modules fail to load."""

import os
import sys

lines = [sys.base_prefix, os.__file__, getattr(sys.modules.get("_sparkship"), "__file__", "") or ""]
for name in ("_ssl", "_hashlib", "_sqlite3", "_ctypes", "_lzma", "_bz2", "zlib", "pyexpat", "_decimal", "_socket"):
    try:
        __import__(name)
    except ImportError as error:
        lines.append("%s: %s" % (name, error))
sys.stdout.flush()
sys.stdout.buffer.write(os.fsencode("\0" + "\0".join(lines)))
