"""Spark 4 plans a Python data source and a UDTF by starting the executors' interpreter on the driver."""

import numpy
import probe
from pyspark.sql import SparkSession
from pyspark.sql.datasource import DataSource, DataSourceReader
from pyspark.sql.functions import lit, udtf
from pyspark.sql.types import IntegerType, StructType
from pyspark.sql.udtf import AnalyzeResult


class SquaresReader(DataSourceReader):
    def read(self, partition):
        yield from ((int(n),) for n in numpy.arange(4) ** 2)


class Squares(DataSource):
    def schema(self):
        return f"int{numpy.iinfo('int32').bits} int"

    def reader(self, schema):
        return SquaresReader()


@udtf
class Spread:
    @staticmethod
    def analyze(width):
        schema = StructType()
        for n in numpy.arange(width.value):
            schema.add(f"c{n}", IntegerType())
        return AnalyzeResult(schema)

    def eval(self, width):
        yield tuple(numpy.arange(width).tolist())


with SparkSession.builder.getOrCreate() as spark:
    spark.dataSource.register(Squares)
    print("source:", [row.int32 for row in spark.read.format("Squares").load().collect()])
    print("udtf:", Spread(lit(3)).collect())
    probe.report(spark, ["numpy"])
    with open("result.txt", "w") as result:
        result.write("written to the caller's directory")
