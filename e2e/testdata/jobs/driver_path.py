"""Adds a directory to sys.path where no reading of the source could find it, once workers are running."""

import os
import sys

from pyspark.sql import SparkSession
from pyspark.sql.functions import udf


def where(_):
    import rates

    return f"{rates.EDITION} {os.path.realpath(rates.__file__)}"


def extend_path(*parts):
    sys.path.insert(0, os.path.join(os.path.dirname(os.path.abspath(__file__)), *parts))


with SparkSession.builder.getOrCreate() as spark:
    rdd, rows = spark.sparkContext.parallelize([0], 1), spark.range(1, numPartitions=1)
    earlier = udf(lambda _: "earlier")
    rows.select(earlier("id")).first()

    extend_path("".join(reversed("nommoc")))
    # Both run in one worker, which Spark starts as the first one asks.
    print("udf:", rows.select(earlier("id"), udf(where)("id")).first()[1])
    print("rdd:", rdd.map(where).first())
