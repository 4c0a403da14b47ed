<?xml version="1.0" encoding="UTF-8"?>
<configuration>
  <property><name>hive.metastore.warehouse.dir</name><value>/warehouse/tables</value></property>
</configuration>
