import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Paths;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.server.datanode.DataNode;
import org.apache.hadoop.hdfs.server.namenode.NameNode;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.nodemanager.NodeManager;
import org.apache.hadoop.yarn.server.resourcemanager.ResourceManager;

/** Runs a NameNode, a DataNode, a ResourceManager and a NodeManager in one JVM: Cluster DIRECTORY. */
public class Cluster {
  private static final String USER = System.getProperty("user.name");

  public static void main(String[] args) {
    try {
      start(args[0]);
    } catch (Throwable failure) {
      failure.printStackTrace();
      // The daemons that did start would keep the JVM alive.
      Runtime.getRuntime().halt(1);
    }
  }

  private static void start(String dir) throws Exception {
    System.setProperty("cluster.dir", dir);
    DefaultMetricsSystem.setMiniClusterMode(true);
    // Hadoop's defaults register as these classes load, and must come before ours.
    HdfsConfiguration.init();
    Configuration conf = new YarnConfiguration();
    Configuration.addDefaultResource("loopback.xml");
    Configuration.addDefaultResource("daemons.xml");
    conf.set("hadoop.proxyuser." + USER + ".hosts", "127.0.0.1");
    conf.set("hadoop.proxyuser." + USER + ".users", "*");

    NameNode.format(conf);
    NameNode nameNode = new NameNode(conf);
    conf.set("fs.defaultFS", "hdfs://127.0.0.1:" + nameNode.getNameNodeAddress().getPort());
    DataNode.createDataNode(null, new Configuration(conf));

    ResourceManager resourceManager = new ResourceManager();
    resourceManager.init(conf);
    resourceManager.start();
    NodeManager nodeManager = new NodeManager();
    nodeManager.init(new YarnConfiguration(resourceManager.getConfig()));
    nodeManager.start();

    while (nameNode.getNamesystem().getNumLiveDataNodes() == 0
        || resourceManager.getResourceScheduler().getNumClusterNodes() == 0) {
      Thread.sleep(50);
    }
    Path home = new Path("/user", USER);
    FileSystem hdfs = FileSystem.get(conf);
    hdfs.mkdirs(home);
    hdfs.setOwner(home, USER, null);

    writeClientSettings(conf, dir, "core-site.xml", "fs.defaultFS");
    writeClientSettings(conf, dir, "hdfs-site.xml", "dfs.replication");
    writeClientSettings(resourceManager.getConfig(), dir, "yarn-site.xml", YarnConfiguration.RM_ADDRESS,
        YarnConfiguration.RM_SCHEDULER_ADDRESS, YarnConfiguration.RM_WEBAPP_ADDRESS);
    Files.createFile(Paths.get(dir, "ready"));
  }

  private static void writeClientSettings(Configuration live, String dir, String file, String... keys)
      throws IOException {
    Configuration site = new Configuration(false);
    for (String key : keys) {
      site.set(key, live.get(key));
    }
    try (OutputStream out = Files.newOutputStream(Paths.get(dir, "hadoop", file))) {
      site.writeXml(out);
    }
  }
}
