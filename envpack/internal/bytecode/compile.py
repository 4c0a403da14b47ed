"""Reads sources from stdin and writes their marshalled code to stdout, each after its length."""

import gc
import marshal
import sys


def serve() -> None:
    gc.disable()
    requests, replies = sys.stdin.buffer, sys.stdout.buffer
    for header in iter(lambda: requests.read(4), b""):
        source = requests.read(int.from_bytes(header, "little"))
        try:
            # Import puts the real file name in.
            code = marshal.dumps(compile(source, "<sparkship>", "exec", dont_inherit=True))
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            code = b""
        replies.write(len(code).to_bytes(4, "little") + code)
        replies.flush()


serve()
