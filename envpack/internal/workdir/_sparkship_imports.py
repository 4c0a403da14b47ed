"""Makes imports on a node find in the project what they find on the submitting host, or stop."""

import _frozen_importlib_external as machinery  # importlib.machinery would cost each start a millisecond.
import os
import sys

import _sparkship_guard as guard
import _sparkship_job as job

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from typing import Any, Callable, List, Optional


class Finder:
    """Stands just before Python's own finder for paths, and corrects its answers."""

    def __init__(self, code: str, entered: "Optional[str]") -> None:
        self.code, self.entered, self.head = code + "/", entered, sys.path[0]

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "Optional[ModuleSpec]":
        if self.entered and sys.path and sys.path[0] is not self.head and sys.path[0] in ("", self.entered):
            # Python has put the working directory first, where a `queue.py` would shadow what Spark's worker imports.
            sys.path[0], self.entered = job.container, None
        spec = machinery.PathFinder.find_spec(name, path, target)
        if path is None and name in job.origins:
            spec = _as_on_the_driver(name, spec)
        if spec is None:
            for directory in path or ():
                guard.check_missing(os.path.join(directory, name.rpartition(".")[2] + ".py"))
            return None
        if spec.origin and spec.origin.startswith(self.code):
            _resolve(spec)
        if path is None and spec.origin and spec.origin.startswith(job.mirror):
            return _brought(name) or spec
        return spec

    def find_distributions(self, context: "Any" = None) -> "Any":
        """Finds the metadata in entries of sys.path that name the submitting host's directories."""
        if context is None:
            return []
        mapped = [place for place in map(_place_of, context.path) if place]
        return sys.modules[type(context).__module__].distributions(name=context.name, path=mapped) if mapped else []

    def invalidate_caches(self) -> None:
        pass


def _resolve(spec: "Any") -> None:
    """Gives a module that an editable install reaches through a link its path in the project."""
    spec.origin = os.path.realpath(spec.origin)
    if hasattr(spec.loader, "path"):
        spec.loader.path = spec.origin
    if spec.submodule_search_locations:
        spec.submodule_search_locations = [os.path.realpath(path) for path in spec.submodule_search_locations]


def _as_on_the_driver(name: str, found: "Optional[ModuleSpec]") -> "Optional[ModuleSpec]":
    """Prefers the project's copy of a module, or the installed one, as the driver did when it imported it."""
    entry = job.shipped_entry(job.origins[name])
    if entry:
        return machinery.PathFinder.find_spec(name, [entry]) or found
    if found and (found.origin or "").startswith(job.mirror):
        others = [path for path in sys.path if not str(path).startswith(job.mirror)]
        spec = machinery.PathFinder.find_spec(name, others)
        return spec if spec and spec.has_location else found
    return found


def _brought(name: str) -> "Optional[ModuleSpec]":
    """Finds a module among those that the job has Spark send, which win over the project's."""
    if any(os.path.basename(script) == name + ".py" for script in job.values("S")):
        return None
    ours = (job.mirror, job.container + "/sparkship_env", job.container + "/.sparkship")
    entries = [path for path in sys.path if str(path).startswith(job.container) and not path.startswith(ours)]
    spec = machinery.PathFinder.find_spec(name, entries)
    if not spec or not spec.has_location or not spec.origin or job.within(job.mirror, os.path.realpath(spec.origin)):
        return None
    return spec


def _place_of(entry: "Any") -> "Optional[str]":
    """Returns the shipped copy of an entry of sys.path that is written as the submitting host's path."""
    if not isinstance(entry, str) or not entry.startswith("/"):
        return None
    place = job.in_image(os.path.normpath(entry))
    if place is None:
        return None
    # Elsewhere in a home or in /tmp, the node may have things of its own under the same path.
    known = job.values("P") + job.values("I")
    is_known = job.portable(entry) != entry or any(job.within(job.mirror + path, place) for path in known)
    return place if is_known and os.path.lexists(place) else None


def _path_hook(entry: str) -> "Any":
    place = _place_of(entry)
    if job.within(job.mirror, place or os.path.abspath(entry)):
        guard.check(place or entry)  # a zip that stayed behind
    for hook in sys.path_hooks[1:] if place else ():
        try:
            return hook(place or entry)
        except ImportError:
            continue
    raise ImportError("not in the image", path=entry)


def _checking(method: "Callable[..., Any]", path_of: "Callable[[Any], str]") -> "Callable[..., Any]":
    def checked(self: "Any", subject: "Any") -> "Any":
        guard.check(path_of(subject))
        return method(self, subject)

    return checked


def start(plan: "List[str]", code: str) -> None:
    """Carries out the plan in this process. `code` is where the environment has its links to the project."""
    entered = job.enter()
    guard.install(plan)
    loaders: "List[Any]" = [machinery.SourceFileLoader, machinery.SourcelessFileLoader]
    for loader in loaders:
        loader.get_data = _checking(loader.get_data, os.fspath)
    extension: "Any" = machinery.ExtensionFileLoader
    extension.create_module = _checking(extension.create_module, lambda spec: spec.origin)
    finders: "List[Any]" = sys.meta_path
    finders.insert(finders.index(machinery.PathFinder), Finder(code, entered))
    sys.path_hooks.insert(0, _path_hook)
