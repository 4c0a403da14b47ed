"""Fails at the moment that its argument names: before, during, after or caught."""

import sys

from pyspark.sql import SparkSession


class Stop(BaseException):
    pass


def fail(moment, chosen=sys.argv[1]):
    if moment == chosen:
        raise Stop("no rates " + moment.upper())


def main():
    sys.excepthook = lambda *error: print("the job's own hook ran")
    fail("before")
    with SparkSession.builder.getOrCreate() as spark:
        spark.sparkContext.parallelize(["during"], 1).foreach(fail)
    fail("after")
    try:
        fail("caught")
    except Stop:
        sys.exit(3)


if __name__ == "__main__":
    main()
