"""Estimates pi with numpy, which the nodes do not have."""

import os

import numpy
from pyspark.sql import SparkSession

THROWS = 1_000_000


def estimate(seed):
    x, y = numpy.random.default_rng(seed).random((2, THROWS))
    return 4 * float(numpy.mean(x * x + y * y < 1))


with SparkSession.builder.appName("pi").getOrCreate() as spark:
    seeds = spark.sparkContext.parallelize(range(8), 2)
    print(f"pi is about {seeds.map(estimate).mean():.2f}")
    print("numpy on the executor:", seeds.map(lambda _: os.path.realpath(numpy.__file__)).first())
