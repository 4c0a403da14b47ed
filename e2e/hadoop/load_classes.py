"""A job that loads the classes that most jobs need, for `e2e/cluster quicken` to archive."""

from pyspark.sql import SparkSession

spark = SparkSession.builder.getOrCreate()
spark.sparkContext.parallelize([1], 1).map(str).collect()
spark.range(2).selectExpr("id + 1").collect()
spark.stop()
