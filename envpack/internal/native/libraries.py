"""Lets ctypes find the libraries that travel with the environment, which the node's ldconfig knows nothing of."""

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable, Optional

_DIRECTORY = os.path.join(os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__)))), "lib")
_GLIBC = {"c": "6", "m": "6", "dl": "2", "pthread": "0", "rt": "1", "util": "1", "resolv": "2"}


def _shipped(path: str) -> "Optional[str]":
    copy = os.path.join(_DIRECTORY, os.path.basename(path))
    return copy if os.path.exists(copy) else None


def finder(find_library: "Callable[[str], Optional[str]]") -> "Callable[[str], Optional[str]]":
    def find(name: str) -> "Optional[str]":
        if os.path.isabs(name):  # cffi asks this when a path does not load
            return _shipped(name) or find_library(name)
        found = find_library(name)
        if found and os.path.isabs(found):  # conda's own way
            return found
        plain = "lib%s.so" % name
        shipped = [base for base in os.listdir(_DIRECTORY) if base == plain or base.startswith(plain + ".")]
        if shipped:
            return min(shipped, key=lambda base: (base == plain, len(base), base))  # the soname
        return found or (plain + "." + _GLIBC[name] if name in _GLIBC else None)

    return find


def opener(dlopen: "Callable[..., int]") -> "Callable[..., int]":
    def load(name: "Any", *mode: int) -> int:
        if isinstance(name, str) and os.path.isabs(name) and not os.path.exists(name):
            name = _shipped(name) or name
        return dlopen(name, *mode)

    return load
