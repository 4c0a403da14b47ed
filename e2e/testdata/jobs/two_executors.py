"""Reports from two executors at once: two_executors.py MODULE."""

import json
import sys

import probe
from pyspark.sql import SparkSession

with SparkSession.builder.getOrCreate() as spark:
    names = sys.argv[1:]
    both = spark.sparkContext.parallelize([0, 1], 2).barrier().mapPartitions(lambda _: [probe.look(names)]).collect()
    print("EXECUTORS", json.dumps(both))
