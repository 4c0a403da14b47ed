"""Puts a process on a node where it would be on the submitting host: in the job's working directory, among its files.

Those lie under `mirror`, at their absolute paths on that host. workdir/plan.go describes the records.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Dict, List, Optional, Set

MIRROR = "/sparkship_code"

container = ""
mirror = "\0"  # begins no path until there is one
records: "Dict[str, List[str]]" = {}
# The directory that the driver took each top-level module from, in the submitting host's form.
origins: "Dict[str, str]" = {}
_linked: "Set[str]" = set()
_adopted: "List[str]" = []
_adopted_from: "Optional[List[str]]" = None


def read(root: str) -> "List[str]":
    """Reads the plan that assembly left in the environment at `root`, and returns its records in order."""
    global container, mirror
    container = os.path.realpath(os.path.dirname(root))
    try:
        with open(os.path.join(root, ".sparkship", "job"), "rb") as file:
            plan = os.fsdecode(file.read()).split("\0")[:-1]
    except OSError:
        return []
    container = os.path.dirname(os.path.realpath(root))
    mirror = container + MIRROR
    for record in plan:
        records.setdefault(record[0], []).append(record[1:])
    return plan


def values(letter: str) -> "List[str]":
    return records.get(letter, [])


def within(directory: str, path: str) -> bool:
    return path.startswith(directory) and path[len(directory) : len(directory) + 1] in ("", "/")


def portable(path: str) -> str:
    """Returns the submitting host's form of a path in the project of any container, and any other path as it is."""
    at = path.find(MIRROR + "/")
    if at < 0:
        return "/" if path.endswith(MIRROR) else path
    return path[at + len(MIRROR) :]


def in_image(path: str) -> "Optional[str]":
    """Returns this container's form of a path in the project, on the submitting host or in another container."""
    if within(container, path):
        return None
    own = portable(path)
    if own != path:
        return mirror + own
    for link, target in zip(values("L"), values("T")):
        if within(link, own):
            own = target + own[len(link) :]
    # Hidden files in a home are the settings of libraries, which have their own on a node.
    if any(within(top, own) for top in values("P")) or any(
        within(root, own) and not own.startswith(root + "/.") for root in values("R")
    ):
        return mirror + own
    return None


def enter() -> "Optional[str]":
    """Moves a process that starts in the container's directory to the job's, and returns that if it has."""
    try:
        if not values("D") or os.getcwd() != container:
            return None
        with open("/proc/self/cmdline", "rb") as file:
            words = os.fsdecode(file.read()).split("\0")[:-1]
    except OSError:
        return None
    program = next((word for word in words[1:] if word in ("-c", "-m") or not word.startswith("-")), "-c")
    names = [os.path.basename(path) for script in values("S") for path in (script, os.path.realpath(mirror + script))]
    if program not in ("-c", "-m") and os.path.basename(program) not in names:
        return None  # some other file, which may be named by a relative path
    given = os.path.abspath(program)
    if os.environ.get("PYTHONPATH"):
        entries = os.environ["PYTHONPATH"].split(":")
        os.environ["PYTHONPATH"] = ":".join(os.path.abspath(entry) for entry in entries)
    link_brought()
    os.chdir(mirror + values("D")[0])
    os.environ["PWD"] = os.getcwd()
    if program in ("-c", "-m"):
        adopt([], fallback=values("I"))
        return os.getcwd()
    _run_from_its_place(given, words, words.index(program, 1))
    return None


def _run_from_its_place(given: str, words: "List[str]", at: int) -> None:
    script = mirror + values("S")[0]
    if not _same_content(given, script):  # Saved settings may be used with a later version of it.
        with open(given, "rb") as source, open(script, "wb") as place:
            place.write(source.read())
    os.execv(sys.executable, [sys.executable] + words[1:at] + [script] + words[at + 1 :])


def _same_content(a: str, b: str) -> bool:
    import stat

    first, second = os.stat(a), os.stat(b)
    if not (stat.S_ISREG(first.st_mode) and second.st_mode & stat.S_IRUSR and stat.S_ISREG(second.st_mode)):
        return False
    if first.st_size != second.st_size:
        return False
    with open(a, "rb") as one, open(b, "rb") as other:
        return all(piece == other.read(len(piece)) for piece in iter(lambda: one.read(1 << 20), b""))


def link_brought() -> None:
    """Links what the job has brought into its working directory and the script's, in place of the project's own."""
    names = [name for name in os.listdir(container) if name not in _linked] if values("D") else []
    _linked.update(names)
    unlinked = values("U") + [os.path.basename(script) for script in values("S")]
    linked = values("B") + (["sparkship_env"] if names and _variables_lead_to_environment() else [])
    for name in names:
        source = os.path.join(container, name)
        if name not in linked and any(_matches(pattern, name) for pattern in unlinked):
            continue
        if within(mirror, os.path.realpath(source)):
            continue
        for directory in set(values("D") + [os.path.dirname(script) for script in values("S")]):
            _link(source, os.path.join(mirror + directory, name))


def _variables_lead_to_environment() -> bool:
    """As `NLTK_DATA=./sparkship_env/nltk_data` does."""
    relative = ("sparkship_env", "./sparkship_env")
    return any(value.startswith(relative) and not value.endswith(("/python", ".sh")) for value in os.environ.values())


def _matches(pattern: str, name: str) -> bool:
    start, star, end = pattern.partition("*")
    return name.startswith(start) and name.endswith(end) if star else name == pattern


def _link(source: str, place: str) -> None:
    try:
        if os.path.islink(place) and os.readlink(place) == source:
            return
        if os.path.exists(place) and os.path.exists(source) and _same_content(source, place):
            return  # It keeps its neighbours.
        spare = os.path.join(container, ".sparkship-%d-%s" % (os.getpid(), os.path.basename(place)[:100]))
        if os.path.isdir(place) and not os.path.islink(place):
            os.rename(place, spare + ".replaced")
        os.symlink(source, spare)
        os.replace(spare, place)
    except OSError:
        if not os.path.islink(place):  # or else another process has done it
            raise


def adopt(paths: "List[str]", fallback: "Optional[List[str]]" = None) -> None:
    """Gives this process the project's entries of the driver's sys.path, in their places among the interpreter's.

    Until a driver has told it, `fallback` stands in: the script's directory, and last what the source seems to add.
    """
    global _adopted, _adopted_from
    if paths == _adopted_from:
        return
    _adopted_from = list(paths)
    if fallback:
        paths = ["lib-dynload"] + fallback[:1] + ["site-packages"] + fallback[1:]
    groups: "List[List[str]]" = [[], [], []]
    group = 0
    for path in paths:
        group = max(group, _landmark(path))
        own = shipped_entry(path)
        if own:
            groups[group].append(own)
    wanted = groups[0] + groups[1] + groups[2]
    rest = [path for path in sys.path if path not in wanted and path not in _adopted]
    _adopted = [path for path in wanted if path in _adopted or path not in sys.path]
    marks = [_landmark(path) for path in rest] + [1, 2]
    stdlib, site = min(marks.index(1), len(rest)), min(marks.index(2), len(rest))
    site = max(site, stdlib)
    sys.path[:] = rest[:stdlib] + groups[0] + rest[stdlib:site] + groups[1] + rest[site:] + groups[2]


def shipped_entry(path: str) -> "Optional[str]":
    """Returns the copy in the project of an entry of the driver's sys.path, if there is one."""
    own = in_image(path) if os.path.isabs(path) else None
    if not own or _landmark(path) and portable(own) not in values("I"):
        return None
    in_zip = ".zip/" in own and os.path.isfile(own[: own.index(".zip/") + 4])
    return os.path.realpath(own) if in_zip or os.path.lexists(own) else None


def _landmark(path: str) -> int:
    """Is 1 for an entry of the standard library, 2 for a site directory, and otherwise 0."""
    name = os.path.basename(path)
    if name in ("site-packages", "dist-packages"):
        return 2
    return int(name == "lib-dynload" or name.startswith("python3") and name[7:].strip("0123456789.t") in ("", "zip"))
