<?xml version="1.0" encoding="UTF-8"?>
<!-- Binds every HDFS and YARN daemon to a free port on 127.0.0.1. Hadoop's defaults listen on all interfaces. -->
<configuration>
  <property><name>dfs.namenode.rpc-bind-host</name><value>127.0.0.1</value></property>
  <property><name>dfs.namenode.servicerpc-bind-host</name><value>127.0.0.1</value></property>
  <property><name>dfs.namenode.lifeline.rpc-bind-host</name><value>127.0.0.1</value></property>
  <property><name>dfs.namenode.http-bind-host</name><value>127.0.0.1</value></property>
  <property><name>dfs.namenode.https-bind-host</name><value>127.0.0.1</value></property>
  <property><name>dfs.namenode.http-address</name><value>127.0.0.1:0</value></property>
  <property><name>dfs.namenode.https-address</name><value>127.0.0.1:0</value></property>

  <property><name>dfs.datanode.hostname</name><value>127.0.0.1</value></property>
  <property><name>dfs.datanode.address</name><value>127.0.0.1:0</value></property>
  <property><name>dfs.datanode.ipc.address</name><value>127.0.0.1:0</value></property>
  <property><name>dfs.datanode.http.address</name><value>127.0.0.1:0</value></property>
  <property><name>dfs.datanode.https.address</name><value>127.0.0.1:0</value></property>

  <property><name>yarn.resourcemanager.hostname</name><value>127.0.0.1</value></property>
  <property><name>yarn.resourcemanager.bind-host</name><value>127.0.0.1</value></property>
  <property><name>yarn.resourcemanager.address</name><value>127.0.0.1:0</value></property>
  <property><name>yarn.resourcemanager.admin.address</name><value>127.0.0.1:0</value></property>
  <property><name>yarn.resourcemanager.scheduler.address</name><value>127.0.0.1:0</value></property>
  <property><name>yarn.resourcemanager.resource-tracker.address</name><value>127.0.0.1:0</value></property>
  <property><name>yarn.resourcemanager.webapp.address</name><value>127.0.0.1:0</value></property>
  <property><name>yarn.resourcemanager.webapp.https.address</name><value>127.0.0.1:0</value></property>

  <property><name>yarn.nodemanager.hostname</name><value>127.0.0.1</value></property>
  <property><name>yarn.nodemanager.bind-host</name><value>127.0.0.1</value></property>
  <property><name>yarn.nodemanager.address</name><value>127.0.0.1:0</value></property>
  <property><name>yarn.nodemanager.localizer.address</name><value>127.0.0.1:0</value></property>
  <property><name>yarn.nodemanager.collector-service.address</name><value>127.0.0.1:0</value></property>
  <property><name>yarn.nodemanager.webapp.address</name><value>127.0.0.1:0</value></property>
  <property><name>yarn.nodemanager.webapp.https.address</name><value>127.0.0.1:0</value></property>

  <!-- The default is one directory under /tmp for every cluster and user. -->
  <property><name>yarn.node-attribute.fs-store.root-dir</name><value>file://${hadoop.tmp.dir}/node-attribute</value></property>
</configuration>
