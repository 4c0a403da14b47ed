"""Prints what an executor learns from conda's `file`, started with no variables, and from pyspark's metadata."""

import os
import subprocess
import sys
from importlib.metadata import version

from pyspark.sql import SparkSession


def file(*arguments):
    command = [os.path.join(sys.prefix, "bin", "file"), *arguments]
    return subprocess.check_output(command, input=b"%PDF-1.4\n", env={}, cwd="/").decode().strip()


def ask(_):
    rules = file("--version").partition("magic file from ")[2].split()[0]
    return file("-b", "-"), os.path.realpath(rules), version("pyspark")


spark = SparkSession.builder.getOrCreate()
kind, rules, pyspark_version = spark.sparkContext.parallelize([0], 1).map(ask).first()
print("kind:", kind)
print("rules:", rules)
print("the version is Spark's:", pyspark_version == spark.version)
