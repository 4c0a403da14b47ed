"""Runs on a bare node. Fails unless everything works there from the shipped copy."""

import bz2  # noqa: F401
import ctypes
import getpass
import hashlib
import lzma
import multiprocessing
import os
import sqlite3
import ssl
import subprocess
import sys
import threading

import edge_native


def where(_=None):
    return os.path.realpath(sys.prefix), edge_native.answer


def output(*command, **options):
    return subprocess.check_output(command, **options).decode().strip()


def main():
    root = os.path.realpath("sparkship_env")
    script = os.path.abspath("sparkship_env/bin/edge-script")
    assert where() == (root, 42), where()
    for module in (os, ssl, edge_native):
        assert os.path.realpath(os.path.dirname(module.__file__)).startswith(root + "/"), module
    assert sqlite3.connect(":memory:").execute("select 1").fetchone() == (1,)
    assert lzma.decompress(lzma.compress(b"x")) == b"x"
    assert hashlib.pbkdf2_hmac("sha256", b"x", b"y", 1)
    assert "LD_LIBRARY_PATH" not in os.environ

    # glibc loads libgcc_s for this, or aborts.
    threading.Thread(target=ctypes.CDLL(None).pthread_exit, args=[None], daemon=True).start()

    os.chdir("/")
    assert ssl.create_default_context().cert_store_stats()["x509_ca"] > 50
    if sys.version_info >= (3, 9):
        import datetime

        import zoneinfo

        assert datetime.datetime(2020, 1, 1, tzinfo=zoneinfo.ZoneInfo("Asia/Tokyo")).utcoffset().seconds == 9 * 3600
    os.makedirs(os.path.expanduser("~/.cache/tool"))
    assert getpass.getuser()

    assert os.path.realpath(output("edge-script")) == root
    assert os.path.realpath(output(script, env={"PATH": "/usr/bin"})) == root
    assert output("edge-future") == "its docstring"
    assert subprocess.call(["edge-program"]) == 42
    child = "import edge_native, ssl; print(ssl.create_default_context().cert_store_stats()['x509_ca'] > 50)"
    assert output(sys.executable, "-c", child, env={}) == "True"
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.map(where, [0]) == [(root, 42)]
    print("%d.%d.%d" % sys.version_info[:3])


if __name__ == "__main__":
    main()
