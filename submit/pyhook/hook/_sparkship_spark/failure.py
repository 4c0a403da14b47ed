"""Puts a failed driver's traceback into YARN's diagnostics, which spark-submit prints.

Only that text changes. The exit code, the retries and sys.excepthook are left to the job and to Spark.
"""

import atexit
import os
import re
import sys
import traceback
from typing import Any, NoReturn, Optional

from . import shipped_job

# YARN shows the last 4,096 bytes of a container's error files.
LONGEST = 3900
JAVA_FRAME = re.compile(r"^\s+(at [\w$./<>]+\(.*\).*|\.\.\. \d+ more)\n?", re.MULTILINE)
# The start of a path in any container's project or pyspark, which would use up the room.
CONTAINER = re.compile(r"""/[^\s"']*/(sparkship_code(?=/)|(?=py(spark|4j)[^/\s]*\.zip/))""")

_exit: Optional[BaseException] = None


def watch() -> None:
    """Acts in the driver only, not in its children."""
    pid = str(os.getpid())
    if "CONTAINER_ID" not in os.environ or os.environ.setdefault("SPARKSHIP_DRIVER_PID", pid) != pid:
        return
    real_exit = sys.exit

    def exit(status: Any = None) -> NoReturn:
        """Notes the error that a job has caught, or the message that it gives, as it exits with a failure."""
        global _exit
        _exit = None
        if status:
            _exit = sys.exc_info()[1] or (None if isinstance(status, int) else SystemExit(status))
        real_exit(status)

    sys.exit = exit
    atexit.register(report, pid)  # The first to be registered runs last.


def report(pid: str) -> None:
    error = getattr(sys, "last_value", None) or _exit
    if error is None or pid != str(os.getpid()):
        return
    for send in (to_error_file, to_application_master):
        try:
            send(describe(error))
        except Exception:
            pass  # The job fails as it would have.


def describe(error: BaseException) -> str:
    text = JAVA_FRAME.sub("", "".join(traceback.format_exception(type(error), error, error.__traceback__)))
    if shipped_job():
        text = re.sub(r'(?<=File ")[^"]+', lambda path: str(shipped_job().portable(path.group())), text)
    data = ("The Python driver failed:\n" + CONTAINER.sub("", text)).encode("utf-8", "backslashreplace")
    if len(data) > LONGEST:
        data = data[: LONGEST // 3] + b"\n  [...]\n" + data[-2 * LONGEST // 3 :]
    return data.decode("utf-8", "ignore")


def to_error_file(text: str) -> None:
    """With no session, the diagnostics are the ends of two files. The JVM would write over the other."""
    with open(os.environ["PRELAUNCH_ERR"], "ab") as file:
        file.write(text.encode())


def to_application_master(text: str) -> None:
    """With a session, they are the master's last message. A hook adds to that just before Spark's own sends it."""
    context = sys.modules["pyspark"].SparkContext
    jvm, array = context._jvm, context._gateway.new_array
    lang, handles = jvm.java.lang, jvm.java.lang.invoke.MethodHandles

    def field(owner: Any, name: str) -> Any:
        (found,) = [f for f in owner.getClass().getDeclaredFields() if f.getName().split("$")[-1] == name]
        found.setAccessible(True)
        return found

    companion = getattr(getattr(jvm.org.apache.spark.deploy.yarn, "ApplicationMaster$"), "MODULE$")
    master = field(companion, "master").get(companion)
    message, lookup = field(master, "finalMsg"), handles.publicLookup()
    string, arguments = lang.Class.forName("java.lang.String"), array(lang.Object, 1)
    arguments[0] = "\n" + text
    concat = lookup.findVirtual(string, "concat", lang.invoke.MethodType.methodType(string, string))
    steps = lookup.unreflectGetter(message).bindTo(master)
    for step in (handles.insertArguments(concat, 1, arguments), lookup.unreflectSetter(message).bindTo(master)):
        steps = handles.filterReturnValue(steps, step)
    hook = lang.invoke.MethodHandleProxies.asInterfaceInstance(lang.Class.forName("java.lang.Runnable"), steps)
    jvm.org.apache.hadoop.util.ShutdownHookManager.get().addShutdownHook(hook, 100)
