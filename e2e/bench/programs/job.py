"""Sums the numbers below its argument with pandas on an executor, and says which pandas that was."""

import os
import sys

import pandas as pd
from pyspark.sql import SparkSession


def total(numbers):
    yield int(pd.Series(list(numbers)).sum()), os.path.realpath(pd.__file__)


spark = SparkSession.builder.getOrCreate()
[(answer, origin)] = spark.sparkContext.range(int(sys.argv[1]), numSlices=1).mapPartitions(total).collect()
print(f"{answer} from {origin}")
spark.stop()
