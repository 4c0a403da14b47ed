"""Passes three rows through pandas on the executors."""

import os

from pyspark.sql import SparkSession


def unchanged(frames):
    yield from frames


def pandas_file(_):
    import pandas

    return os.path.realpath(pandas.__file__)


with SparkSession.builder.appName("map-in-pandas").getOrCreate() as spark:
    print("pandas on the executor:", spark.sparkContext.range(1).map(pandas_file).first())
    rows = spark.range(0, 3, 1, 5).mapInPandas(unchanged, "id long").collect()
    print([row.id for row in rows])
