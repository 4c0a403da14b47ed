"""Calls a pandas UDF that an editable project defines."""

import sys
from pathlib import Path

import pricing
import probe
from pyspark.sql import SparkSession
from pyspark.sql.functions import pandas_udf

sys.path.append(str(Path(__file__).parent.parent / "team"))
import rounding  # noqa: E402

with SparkSession.builder.getOrCreate() as spark:
    with_tax = pandas_udf(pricing.with_tax, "long")
    print("prices:", [row[0] for row in spark.range(100, 400, 100, 1).select(with_tax("id")).collect()])
    probe.report(spark, ["pandas", "pricing", "helpers", rounding.__name__])
