"""Writes an unpacked archive's path into its files, at the first start from each place. Only `sparkship pack` adds it.

It carries out the same plan as the launcher does, but in place, and with no short links.
"""

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, List

PLACEHOLDER = b"/dev/null/sparkship-environment"
LONGEST_PREFIX = 240
# For a directory that cannot be written, these libraries take a variable in place of their compiled-in path.
VARIABLES = (
    ("MAGIC", "share/misc/magic.mgc"),
    ("OPENSSL_MODULES", "lib/ossl-modules"),
    ("TERMINFO_DIRS", "share/terminfo"),
)

_ROOT = os.path.realpath(os.path.join(os.path.dirname(os.path.abspath(__file__)), "../../.."))
_STAMP = os.path.join(_ROOT, ".sparkship", "written-path")


def _written() -> str:
    return os.readlink(_STAMP) if os.path.islink(_STAMP) else ""


def _replace(name: str, spots: "List[Dict[str, Any]]", old: bytes) -> None:
    """Renames a changed copy over a file, which a running program may have mapped."""
    import re
    import shutil

    path, root = os.path.join(os.fsencode(_ROOT), name.encode()), os.fsencode(_ROOT)
    copy = path + b".sparkship-new"
    shutil.copyfile(path, copy)
    with open(copy, "r+b") as file:
        for spot in spots:
            file.seek(spot["At"])
            text = file.read(spot["Room"]).partition(b"\0")[0].replace(old or PLACEHOLDER, PLACEHOLDER)
            file.seek(spot["At"])
            file.write(text.replace(PLACEHOLDER, root).ljust(spot["Room"], b"\0"))
        if not spots:
            # In a script, any other character could be taken for syntax.
            new = root if re.fullmatch(rb"[\w/.-]+", root) else PLACEHOLDER
            text = file.read().replace(old or PLACEHOLDER, PLACEHOLDER).replace(PLACEHOLDER, new)
            file.seek(0)
            file.write(text)
            file.truncate()
    shutil.copymode(path, copy)
    os.rename(copy, path)


def _write_path() -> None:
    import fcntl
    import json

    with open(os.path.join(_ROOT, ".sparkship", "native.json"), "rb") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        old = _written()
        if old == _ROOT:
            return
        plan = json.loads(file.read().decode())
        for name in plan.get("Texts", []):
            _replace(name, [], os.fsencode(old))
        for binary in plan.get("Binaries", []):
            padded = [spot for spot in binary["Spots"] if "Padded" in spot]
            if padded:
                _replace(binary["Name"], padded, os.fsencode(old))
        if old:
            os.remove(_STAMP)
        os.symlink(_ROOT, _STAMP)


def _offer(variable: str, *names: str) -> None:
    for name in names:
        if os.path.exists(os.path.join(_ROOT, name)):
            os.environ.setdefault(variable, os.path.join(_ROOT, name))


def start() -> None:
    _offer("MAGIC", ".sparkship/host/usr/share/misc/magic.mgc")
    if (
        _written() != _ROOT
        and os.access(os.path.dirname(_STAMP), os.W_OK)
        and len(os.fsencode(_ROOT)) <= LONGEST_PREFIX
    ):
        try:
            _write_path()
        except OSError as error:
            os.write(2, os.fsencode("sparkship: cannot write the environment's path into its files: %s\n" % error))
    if _written() != _ROOT:
        for variable, name in VARIABLES:
            _offer(variable, name, "base/" + name)
