"""Needs no executor until the test lets it go on. It pauses by making a file, which the test removes."""

import time
from pathlib import Path

import probe
from pyspark.sql import SparkSession


def pause(name):
    gate = Path(name)
    gate.touch()
    while gate.exists():
        time.sleep(0.05)


with SparkSession.builder.getOrCreate() as spark:
    pause("before-executor")
    probe.report(spark, ["numpy"])
    pause("after-executor")
