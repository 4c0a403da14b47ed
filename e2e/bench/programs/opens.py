"""Prints the microseconds that opening a file takes. Its arguments must be guarded placeholders."""

import sys
import timeit

CALLS = 1000


def is_guarded(path):
    try:
        open(path).close()
    except OSError:
        return False
    except BaseException:
        return True
    return False


if not all(is_guarded(path) for path in sys.argv[1:]):
    sys.exit("a placeholder is not guarded")
print(min(timeit.repeat("open('job.py', 'rb', 0).close()", number=CALLS, repeat=30)) / CALLS * 1e6)
