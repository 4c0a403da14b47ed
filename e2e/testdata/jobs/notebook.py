"""Builds its own session on YARN, as a notebook does. Run by plain `python`."""

import probe
from pyspark.sql import SparkSession

with SparkSession.builder.master("yarn").getOrCreate() as spark:
    probe.report(spark, ["numpy"])
