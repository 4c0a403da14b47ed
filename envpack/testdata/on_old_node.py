"""Runs on a node of roots.sh. Prints which glibc it and the node's programs run on, and fails if a look-up does."""

import ctypes
import locale
import os
import pwd
import socket
import subprocess
import sys
import threading


def answer(server):
    """Says that every name is 127.0.0.8."""
    while True:
        query, client = server.recvfrom(512)
        question = query[12 : query.index(b"\0", 12) + 5]
        record = b"\xc0\x0c\0\1\0\1\0\0\0\0\0\4\x7f\0\0\x08"
        server.sendto(query[:2] + b"\x81\x80\0\1\0\1\0\0\0\0" + question + record, client)


def output(*command, **options):
    return subprocess.check_output(command, **options).decode().split()[-1]


server = socket.socket(type=socket.SOCK_DGRAM)
server.bind(("127.0.0.1", 53))
threading.Thread(target=answer, args=[server], daemon=True).start()
assert socket.gethostbyname("in-dns.test") == "127.0.0.8"
assert socket.gethostbyname("in-file.test") == "127.0.0.7"
assert [pwd.getpwuid(uid).pw_name for uid in (776, 777)] == ["from-file", "from-directory"]
assert ctypes.CDLL("libcuda.so.1").cuInit() == 7

locale.setlocale(locale.LC_ALL, "")
assert locale.nl_langinfo(locale.CODESET) == "UTF-8" and sys.getfilesystemencoding() == "utf-8"
assert ctypes.CDLL(None).iconv_open(b"UTF-8", b"EUC-JP") != -1

version = "import os; print(os.confstr('CS_GNU_LIBC_VERSION'))"
ours = os.confstr("CS_GNU_LIBC_VERSION").split()[-1]
assert output(sys.executable, "-c", version, env={}, cwd="/") == ours
assert output(sys.executable, "-c", "import by_runpath; " + version, env={"LD_LIBRARY_PATH": "/lib64"}) == ours
assert output(os.path.join(sys.prefix, "bin", "which-glibc"), env={}) == ours
print(ours, output("/sbin/getconf", "GNU_LIBC_VERSION"))
