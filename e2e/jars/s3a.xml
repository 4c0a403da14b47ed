<?xml version="1.0" encoding="UTF-8"?>
<!-- The S3A connector for the Hadoop client in Spark 3.5. Nothing is built from this file. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>sparkship</groupId>
  <artifactId>test-s3a</artifactId>
  <version>0</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency><groupId>org.apache.hadoop</groupId><artifactId>hadoop-aws</artifactId><version>3.3.4</version></dependency>
  </dependencies>
</project>
