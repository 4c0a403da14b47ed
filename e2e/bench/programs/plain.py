"""Sums the numbers below its argument on an executor, with no package, and says which standard library that had."""

import os
import sys

from pyspark.sql import SparkSession


def total(numbers):
    yield sum(numbers), os.path.realpath(os.__file__)


spark = SparkSession.builder.getOrCreate()
[(answer, origin)] = spark.sparkContext.range(int(sys.argv[1]), numSlices=1).mapPartitions(total).collect()
print(f"{answer} from {origin}")
spark.stop()
