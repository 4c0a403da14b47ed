# An edge node: sparkship stands in front of a real Spark. Mount the cluster's settings at /etc/hadoop/conf.
FROM golang:1.26-bookworm AS sparkship
WORKDIR /src
COPY . .
RUN make install PREFIX=/opt/sparkship

FROM python:3.11-slim-bookworm AS spark
ARG SPARK_VERSION=3.5.5
COPY packaging/install-spark /usr/local/bin/
RUN install-spark python3 "$SPARK_VERSION" /opt/spark

FROM python:3.11-slim-bookworm
RUN apt-get update \
  && apt-get install --yes --no-install-recommends openjdk-17-jre-headless procps \
  && rm -rf /var/lib/apt/lists/* \
  && useradd --create-home edge
COPY --from=spark /opt/spark /opt/spark
COPY --from=sparkship /opt/sparkship /opt/sparkship
ENV SPARK_HOME=/opt/spark HADOOP_CONF_DIR=/etc/hadoop/conf PATH=/opt/sparkship/bin:/opt/spark/bin:$PATH
RUN sparkship install /opt/sparkship/bin
USER edge
WORKDIR /home/edge
CMD ["bash"]
