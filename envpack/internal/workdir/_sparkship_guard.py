"""Stops a job that reads what stayed on the submitting host, and maps that host's paths into the image.

Modes alone cannot do it: root ignores them, and much code takes an OSError for a file that is optional.
"""

import builtins
import io
import os
import stat
import sys

import _sparkship_job as job

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable, Dict, List, NoReturn, Optional

# A placeholder's mode, its mode once the job has appended to it, and those of directories whose content is not known.
UNTOUCHED, APPENDED, UNLISTED, CLOSED = 0o200, 0o300, 0o1750, 0o1700
O_PATH = 0o10000000  # A Python that was built on an old system lacks it.
# These look at whatever lies around the modules, and expect nothing of it.
SEARCHERS = ("importlib.metadata", "importlib_metadata", "pkg_resources", "pkgutil", "linecache")

_open, _os_open, _stat, _lstat, _listdir, _scandir = io.open, os.open, os.stat, os.lstat, os.listdir, os.scandir
_plan: "List[str]" = []
# The base name of each placeholder, and its path on the submitting host.
_names: "Dict[str, str]" = {}
# The hashes of the names that each directory around the project has on that host.
_outside: "Dict[str, str]" = {}
# The size of a placeholder's file, by its path without the first slash.
_sizes: "Dict[str, str]" = {}


class LeftBehind(BaseException):
    """The job needs a file that did not travel. It is no Exception, so that a fallback does not swallow it."""


class LeftBehindInPool(Exception):
    """The same in a worker of multiprocessing's pools, which would hang on anything else."""


def _quoted(path: str) -> str:
    """This may run inside an import, so it cannot import shlex."""
    plain = all(letter.isalnum() or letter in "/._-+" for letter in path)
    return path if plain else "'%s'" % path.replace("'", "'\\''")


def _stop(path: str, placeholder: str) -> "NoReturn":
    reason = latest = "it lies outside the project"
    for record in _plan:
        if record[0] == "W":
            latest = record[1:]
        elif record[0] in "fuc" and record[1:] == placeholder:
            reason = latest
    message = "sparkship: `%s` stayed on the submitting host, because %s" % (placeholder, reason)
    if path != placeholder:
        message += ", and the job asks for `%s` in it" % path
    for fix in job.values("F"):
        message += "\nsparkship: hint: " + fix.replace("{path}", _quoted(path))
        if path != placeholder and not any(job.within(placeholder, root) for root in job.values("N")):
            message += "; for all of its files, name `%s`" % _quoted(placeholder + "/*")
    in_pool = any(module == "multiprocessing.pool" for module, _ in _callers(1000))
    _watch_threads()
    raise (LeftBehindInPool if in_pool else LeftBehind)(message) from None


def _watch_threads() -> None:
    """Ends the process if a thread dies of a placeholder, where Python would only print that and go on."""
    threading: "Any" = sys.modules.get("threading")
    usual: "Any" = getattr(threading, "excepthook", None)

    def excepthook(args: "Any") -> None:
        usual(args)
        if isinstance(args.exc_value, LeftBehind):
            import atexit

            sys.last_value = args.exc_value  # for whoever reports the failure at exit
            atexit._run_exitfuncs()
            os._exit(1)

    if usual and usual.__module__ != __name__ and threading.current_thread() is not threading.main_thread():
        threading.excepthook = excepthook


def _callers(depth: int) -> "List[Any]":
    callers: "List[Any]" = []
    frame: "Any" = sys._getframe(1)
    while frame and len(callers) < depth:
        callers.append((frame.f_globals.get("__name__") or "", frame.f_code.co_name))
        frame = frame.f_back
    return callers


def _is_innocent() -> bool:
    harmless = ("makedirs", "realpath", "_joinrealpath", "resolve", "rmtree")
    return any(module.startswith(SEARCHERS + ("_sparkship_job",)) or name in harmless for module, name in _callers(8))


def _sweeps() -> bool:
    return any(
        module == "glob" or module == "os" and name in ("walk", "_walk") or name in ("_select_from", "_scandir")
        for module, name in _callers(8)
    )


def _text(file: "Any") -> str:
    return "" if isinstance(file, int) else os.fsdecode(file)


def check(file: "Any", reads: bool = True, truncates: bool = False, dir_fd: "Optional[int]" = None) -> None:
    """Stops if `file` is a placeholder that is about to be read, and notes what a write makes of it."""
    name = os.path.basename(_text(file))
    if name not in _names:
        return
    try:
        found = _stat(file, dir_fd=dir_fd)
    except OSError:
        return
    mode = stat.S_IMODE(found.st_mode)
    if mode not in (UNTOUCHED, APPENDED) or not stat.S_ISREG(found.st_mode):
        return
    place = os.path.realpath(os.path.join("" if dir_fd is None else "/proc/self/fd/%d" % dir_fd, _text(file)))
    if not job.within(job.mirror, place):
        return
    if truncates or mode == UNTOUCHED and found.st_size:  # Native code has written it.
        os.chmod(place, 0o644)
    elif reads:
        path = job.portable(place)
        path = path if path in job.values("f") else _names[name]
        _stop(path, path)
    else:
        os.chmod(place, APPENDED)


def _hash(name: str) -> str:
    value = 0x811C9DC5  # FNV-1a, which needs no import
    for byte in os.fsencode(name):
        value = (value ^ byte) * 0x01000193 & 0xFFFFFFFF
    return "%x" % value


def _unlisted(path: str) -> "Optional[str]":
    """Returns what is at or above a path on the submitting host, and whose content is not known."""
    name = ""
    while job.within(job.mirror, path):
        try:
            mode = _stat(path).st_mode
        except OSError:
            path, name = os.path.split(path)
        else:
            path = os.path.realpath(path)
            return path if stat.S_IMODE(mode) in (UNLISTED, CLOSED) else _left_outside(path, name)
    return None


def _left_outside(directory: str, name: str) -> "Optional[str]":
    """Does the same for a name that is missing from a directory around the project, or with no name for all of that."""
    hashes = _outside.get(job.portable(directory), "").split()
    if not name:
        here = {_hash(base + end) for base in (_listdir(directory) if hashes else ()) for end in ("", "/", "@")}
        return None if here.issuperset(hashes) else directory
    place = os.path.join(directory, name)
    if _hash(name + "/") not in hashes:
        return place if _hash(name) in hashes or _hash(name + "@") in hashes else None
    try:  # Now that its name is known, it gets its placeholder.
        os.mkdir(place, UNLISTED)
        os.chmod(place, UNLISTED)
    except OSError:
        pass  # Another process has made it.
    return place


def check_missing(file: "Any", listing: bool = False) -> bool:
    """Stops if `file`, which is missing or about to be listed, may be more on the submitting host.

    Returns true if it is a directory that has just got its placeholder.
    """
    if isinstance(file, int):
        return False
    path = os.path.abspath(_text(file))
    if not job.within(job.mirror, path) or _is_innocent():
        return False
    directory = _unlisted(path)
    excluded = [glob[:-2] if glob.endswith("/*") else glob for glob in job.values("X")]
    if not directory or any(job.within(top, job.portable(path)) for top in excluded):
        return False
    mode = stat.S_IMODE(_stat(directory).st_mode) if _access(directory, os.F_OK) else 0
    if not listing and _access(path, os.F_OK):
        return True
    if not (mode == CLOSED and _sweeps()):
        _stop(job.portable(path), job.portable(directory))
    return False


def _check_link(file: "Any") -> None:
    """Stops if the job is resolving a path, and `file` is a link that stayed behind."""
    place = _text(file)
    if not place.startswith("/"):
        place = os.path.abspath(place)
    if not place.startswith(job.mirror):
        return
    path = job.portable(os.path.normpath(place))
    directory, _, name = path.rpartition("/")
    if path not in job.values("Y"):
        if directory not in _outside or _access(place, os.F_OK) or _hash(name + "@") not in _outside[directory].split():
            return
    callers = _callers(8)
    asked = [at for at, (_, function) in enumerate(callers) if function in ("realpath", "readlink")]
    if asked and not any(module.startswith("_sparkship") for module, _ in callers[asked[-1] + 1 :]):
        _stop(path, path)


def _instead(file: "Any", reads: bool) -> "Optional[str]":
    """Returns what to open in place of a file that is missing, if there is anything."""
    path = os.path.abspath(_text(file))
    mapped = None if _is_innocent() else job.in_image(path)
    if mapped:
        try:
            _stat(mapped if reads else os.path.dirname(mapped))
            return mapped
        except OSError:
            if job.portable(path) == path and not any(job.within(job.mirror + top, mapped) for top in job.values("P")):
                return None
            path = mapped
    if reads:
        check_missing(path)
    elif not _access(os.path.dirname(path), os.F_OK) and _unlisted(os.path.dirname(path)):
        os.makedirs(os.path.dirname(path), exist_ok=True)
        return path
    return None


class _Guard:
    """Its bound methods are the wrappers. Like built-in functions, they do not bind again as a class's attributes."""

    def __reduce__(self) -> str:
        return "_guard"

    def open(self, file: "Any", mode: str = "r", *args: "Any", **options: "Any") -> "Any":
        if (file if file.__class__ is str else _text(file)).rpartition("/")[2] in _names:
            check(file, "r" in mode or "+" in mode, "w" in mode)
        try:
            return _open(file, mode, *args, **options)
        except FileNotFoundError:
            other = None if options.get("opener") else _instead(file, "r" in mode)
            if other is None:
                raise
        return self.open(other, mode, *args, **options)

    def open_code(self, path: str) -> "Any":
        return self.open(path, "rb")

    def os_open(self, path: "Any", flags: int, mode: int = 0o777, *, dir_fd: "Optional[int]" = None) -> int:
        reads = not flags & (os.O_WRONLY | O_PATH)
        if _text(path).rpartition("/")[2] in _names and not flags & (O_PATH | os.O_EXCL):
            check(path, reads, bool(flags & os.O_TRUNC), dir_fd)
        try:
            return _os_open(path, flags, mode, dir_fd=dir_fd)
        except FileNotFoundError:
            other = _instead(path, not flags & os.O_CREAT) if dir_fd is None else None
            if other is None:
                raise
        return self.os_open(other, flags, mode)

    def stat(self, path: "Any", **options: "Any") -> os.stat_result:
        try:
            found = _stat(path, **options)
        except FileNotFoundError:
            if options.get("dir_fd") is None and check_missing(path):
                return _stat(path, **options)
            raise
        if found.st_mode != stat.S_IFREG | UNTOUCHED or found.st_size or os.path.basename(_text(path)) not in _names:
            return found
        # Where its size is not known, code that skips empty files must still go on to read it.
        directory, name = os.path.split(_text(path))  # Resolving the file itself would lead back here.
        size = _sizes.get(job.portable(os.path.join(os.path.realpath(directory), name))[1:], "1")
        parts: "Any" = found.__reduce__()[1]
        return os.stat_result(parts[0][:6] + (int(size),) + parts[0][7:], parts[1])

    def lstat(self, path: "Any", **options: "Any") -> os.stat_result:
        _check_link(path)
        return self.stat(path, follow_symlinks=False, **options)

    def readlink(self, path: "Any", **options: "Any") -> "Any":
        _check_link(path)
        return _readlink(path, **options)

    def listdir(self, path: "Any" = None) -> "Any":
        check_missing("." if path is None else path, listing=True)
        return _listdir(path)

    def scandir(self, path: "Any" = None) -> "Any":
        check_missing("." if path is None else path, listing=True)
        return _scandir(path)

    def access(self, path: "Any", mode: int, **options: "Any") -> bool:
        if _access(path, mode, **options):
            return True
        if os.path.basename(_text(path)) in _names and not mode & os.X_OK and _access(path, os.W_OK, **options):
            return True  # The read that follows will say what is wrong.
        return not _access(path, os.F_OK) and check_missing(path) and _access(path, mode, **options)

    def rename(self, src: "Any", dst: "Any", **options: "Any") -> None:
        _follow(_rename, src, dst, options)

    def link(self, src: "Any", dst: "Any", **options: "Any") -> None:
        _follow(_link, src, dst, options)

    def symlink(self, src: "Any", dst: "Any", target_is_directory: bool = False, **options: "Any") -> None:
        _follow(_symlink, src, dst, options)


_guard = _Guard()
_access, _rename, _link, _symlink, _readlink = os.access, os.rename, os.link, os.symlink, os.readlink


def _follow(call: "Callable[..., None]", old: "Any", new: "Any", options: "Dict[str, Any]") -> None:
    """Keeps track of a placeholder that gets another name."""
    call(old, new, **options)
    known = _names.get(os.path.basename(_text(old)))
    if known:
        _names.setdefault(os.path.basename(_text(new)), known)


def _replace(name: str, wrapper: "Any") -> None:
    for supported in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks, os.supports_effective_ids):
        if getattr(os, name) in supported:
            supported.add(wrapper)
    setattr(os, name, wrapper)


def install(plan: "List[str]") -> None:
    _plan.extend(plan)
    _names.update((path.rpartition("/")[2], path) for path in job.values("f"))
    _outside.update(zip(job.values("V"), job.values("H")))
    _sizes.update(record.partition("/")[::-2] for record in job.values("Z"))
    builtins.open = io.open = _guard.open
    if hasattr(io, "open_code"):
        io.open_code = _guard.open_code
    _replace("open", _guard.os_open)
    if _names:
        _replace("replace", _guard.rename)
        for name in ("rename", "link", "symlink"):
            _replace(name, getattr(_guard, name))
    for name in ("stat", "lstat", "readlink", "access", "listdir", "scandir"):
        _replace(name, getattr(_guard, name))
