"""Makes a driver on a node agree with its JVM on relative paths.

The JVM works in the container's directory, and Python in the copy of the submit's.
"""

import os
import posix
import re
import time
from typing import Any, Callable
from urllib.parse import quote

from . import shipped_job

# The settings whose items SparkContext adds as it starts.
LISTS = ("spark.files", "spark.archives", "spark.jars")
# py4j sends each string on a line of its own, after an `s`. A name is the start of a string, or of a word in it.
STRING = re.compile(r"^s(?:\./)?(.{1,2000})$", re.MULTILINE)
WORD = re.compile(r"""(?:^|[\s'"=,])(?:\./)?([^\s'"=,;/#]+)""")

_start = ""


def remember() -> None:
    """Notes the working directory. As for the JVM, a later chdir does not count."""
    global _start
    if shipped_job() and os.getcwd() != shipped_job().container:
        _start = os.getcwd()


def patch(module: Any) -> None:
    if not _start:
        return
    from py4j.java_gateway import GatewayClient

    GatewayClient.send_command = sharing_names(GatewayClient.send_command)
    context = module.SparkContext
    for name in ("addFile", "addArchive"):  # addPyFile calls addFile.
        if hasattr(context, name):
            setattr(context, name, adding_absolute(getattr(context, name)))
    initialize = context._initialize_context

    def _initialize_context(self: Any, jconf: Any) -> Any:
        for key in filter(self._conf.contains, LISTS):
            self._conf.set(key, ",".join(map(absolute, self._conf.get(key).split(","))))
        return initialize(self, jconf)

    context._initialize_context = _initialize_context


def adding_absolute(add: Callable[..., None]) -> Callable[..., None]:
    def add_absolute(self: Any, path: str, *args: Any, **kwargs: Any) -> None:
        add(self, absolute(path) if isinstance(path, str) else path, *args, **kwargs)

    return add_absolute


def absolute(item: str) -> str:
    """Returns a local path, perhaps with an #ALIAS, as the JVM can find it. Anything else stays as it is."""
    name, mark, alias = item.partition("#")
    path = os.path.normpath(os.path.join(_start, name))
    if not name or re.match(r"[\w+.-]+:", name) or not os.path.exists(path):
        return item
    # The JVM would copy a placeholder for the real thing. Opening one stops the job.
    for file in [path] + [os.path.join(top, base) for top, _, bases in os.walk(path) for base in bases]:
        if os.path.isfile(file):
            open(file, "rb").close()
    return "file://" + quote(path) + mark + alias if mark or "#" in path else path


def sharing_names(send: Callable[..., Any]) -> Callable[..., Any]:
    """Shows the JVM each file that Python names to it, and Python each file that the JVM has made."""
    job, linked_at = shipped_job(), 0.0

    def send_command(self: Any, command: Any, *args: Any, **kwargs: Any) -> Any:
        nonlocal linked_at
        for text in STRING.findall(command) if isinstance(command, str) else ():
            for name in {text.partition("/")[0], *WORD.findall(text)}:
                share(name, job.container)
        answer = send(self, command, *args, **kwargs)
        if os.stat(job.container).st_mtime > linked_at - 1:  # A file system may count whole seconds.
            linked_at = time.time()
            job.link_brought()
        return answer

    return send_command


def share(name: str, container: str) -> None:
    try:
        # os.access would take the question for the job's own, and may stop it.
        if posix.access(os.path.join(_start, name), os.F_OK) and not os.path.lexists(os.path.join(container, name)):
            os.symlink(os.path.join(_start, name), os.path.join(container, name))
    except (OSError, ValueError):
        pass  # Most strings are no names.
