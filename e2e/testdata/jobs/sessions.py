"""Chooses its master, its Python and its archives in code, as a notebook does: sessions.py [again]."""

import os
import sys
from pathlib import Path

import probe
from pyspark.sql import SparkSession

os.environ["PYSPARK_PYTHON"] = sys.executable
sys.path.append(os.environ["TEAM_MODULES"])


def report():
    builder = SparkSession.builder.master("yarn").config("spark.yarn.dist.archives", "own.tgz#own")
    with builder.config("spark.yarn.tags", "own").getOrCreate() as spark:
        probe.report(spark, ["numpy", "rounding"])
        print("path:", spark.sparkContext.getConf().get("spark.executorEnv.PYTHONPATH"))
        print("tags:", spark.sparkContext.getConf().get("spark.yarn.tags"))


report()
if sys.argv[1:] == ["again"]:
    Path(sys.modules.pop("rounding").__file__).write_text('__version__ = "edited"')
    print("AGAIN")
    report()
