"""Tokenises a text in HDFS and tags each word's part of speech: tag_speech.py PATH."""

import os
import sys

import nltk
from pyspark.sql import SparkSession


def tag(lines):
    tagger = nltk.PerceptronTagger()
    for line in lines:
        yield from tagger.tag(nltk.word_tokenize(line))


with SparkSession.builder.appName("tag-speech").getOrCreate() as spark:
    lines = spark.sparkContext.textFile(sys.argv[1])
    tagged = lines.mapPartitions(tag).collect()
    print(len(tagged), "tokens")
    print(" ".join(f"{word}/{part}" for word, part in tagged[:7]))
    print("nltk on the executor:", lines.map(lambda _: os.path.realpath(nltk.__file__)).first())
