"""Converts amounts with a table of rates that --files delivers, and reads Hive's settings as Spark would."""

import csv
import getpass
import os
from pathlib import Path
from xml.etree import ElementTree

import numpy
from pyspark.sql import SparkSession


def in_euros(currency):
    # Many libraries do the same, and on most nodes HOME cannot be written.
    cache = Path.home() / ".cache" / getpass.getuser()
    cache.mkdir(parents=True, exist_ok=True)
    with open("rates.csv") as file:
        rates = {row["currency"]: float(row["rate"]) for row in csv.DictReader(file)}
    return (numpy.array([10, 20]) * rates[currency]).tolist()


print("warehouse:", ElementTree.parse("hive-site.xml").findtext("property/value"))
with SparkSession.builder.getOrCreate() as spark:
    currencies = spark.sparkContext.parallelize(["USD", "GBP"], 1)
    print("euros:", currencies.map(in_euros).collect())
    print("numpy on the executor:", currencies.map(lambda _: os.path.realpath(numpy.__file__)).first())
