import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.hdfs.MiniDFSNNTopology;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.nodemanager.NodeManager;
import org.apache.hadoop.yarn.server.resourcemanager.ResourceManager;

/**
 * Runs HDFS and YARN in one JVM: Cluster DIRECTORY. The cluster.* settings, which daemons.xml explains, give its shape.
 * It writes the clients' settings to DIRECTORY/hadoop, and then serves the tests' Commands.
 */
public class Cluster {
  private static final String USER = System.getProperty("user.name");

  final Configuration conf;
  MiniDFSCluster hdfs;
  ResourceManager resourceManager;
  private final String dir;
  private final Configuration clients = new Configuration(false);

  public static void main(String[] args) {
    try {
      Cluster cluster = new Cluster(args[0]);
      cluster.startHdfs();
      cluster.startYarn();
      cluster.writeClientSettings();
      Commands commands = new Commands(cluster);
      Files.createFile(Paths.get(args[0], "ready"));
      commands.serve();
    } catch (Throwable failure) {
      failure.printStackTrace();
      // The daemons that did start would keep the JVM alive.
      Runtime.getRuntime().halt(1);
    }
  }

  private Cluster(String dir) {
    this.dir = dir;
    System.setProperty("cluster.dir", dir);
    DefaultMetricsSystem.setMiniClusterMode(true);
    // Hadoop's defaults register as these classes load, and must come before ours.
    HdfsConfiguration.init();
    conf = new YarnConfiguration();
    for (String file : List.of("loopback.xml", "daemons.xml", "for-all.xml", "for-daemons.xml")) {
      Configuration.addDefaultResource(file);
    }
    clients.addResource("for-all.xml");
    conf.set("hadoop.proxyuser." + USER + ".hosts", "127.0.0.1");
    conf.set("hadoop.proxyuser." + USER + ".users", "*");
    UserGroupInformation.setConfiguration(conf);
    if (!UserGroupInformation.isSecurityEnabled()) {
      System.setProperty("HADOOP_USER_NAME", "hdfs");
    }
  }

  private void startHdfs() throws IOException {
    boolean pair = conf.getBoolean("cluster.ha", false);
    int dataNodes = conf.getInt("cluster.datanodes", 0);
    conf.setInt("dfs.replication", dataNodes);
    clients.setInt("dfs.replication", dataNodes);
    MiniDFSCluster.Builder builder = new MiniDFSCluster.Builder(conf, new File(dir, "data/hdfs"))
        .numDataNodes(dataNodes).storagesPerDatanode(1);
    hdfs = (pair ? builder.nnTopology(MiniDFSNNTopology.simpleHATopology()) : builder).build();
    if (pair) {
      hdfs.transitionToActive(0);
      clients.set("dfs.nameservices", "pair");
      clients.set("dfs.ha.namenodes.pair", "nn0,nn1");
      clients.set("dfs.client.failover.proxy.provider.pair",
          "org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider");
      for (int i = 0; i < 2; i++) {
        clients.set("dfs.namenode.rpc-address.pair.nn" + i, "localhost:" + hdfs.getNameNodePort(i));
      }
    }
    clients.set("fs.defaultFS", "hdfs://" + (pair ? "pair" : "localhost:" + hdfs.getNameNodePort(0)));
    hdfs.waitActive();

    Path home = new Path("/user", USER);
    hdfs.getFileSystem(0).mkdirs(home);
    hdfs.getFileSystem(0).setOwner(home, USER, null);
  }

  private void startYarn() throws InterruptedException {
    if (!conf.getBoolean("cluster.yarn", false)) {
      return;
    }
    // YARN is a client of HDFS.
    Configuration yarn = new YarnConfiguration(conf);
    clients.forEach(setting -> yarn.set(setting.getKey(), setting.getValue()));
    resourceManager = new ResourceManager();
    resourceManager.init(yarn);
    resourceManager.start();
    for (String key : List.of(YarnConfiguration.RM_ADDRESS, YarnConfiguration.RM_SCHEDULER_ADDRESS,
        YarnConfiguration.RM_WEBAPP_ADDRESS)) {
      // Kerberos knows the daemons by this name.
      clients.set(key, resourceManager.getConfig().get(key).replace("127.0.0.1", "localhost"));
    }

    int nodes = conf.getInt("cluster.nodemanagers", 0);
    for (int node = 0; node < nodes; node++) {
      Configuration own = new YarnConfiguration(resourceManager.getConfig());
      own.set(YarnConfiguration.NM_LOCAL_DIRS, localDirs(node));
      NodeManager nodeManager = new NodeManager();
      nodeManager.init(own);
      nodeManager.start();
    }
    while (resourceManager.getResourceScheduler().getNumClusterNodes() < nodes) {
      Thread.sleep(50);
    }
  }

  /** The first disk of the first node is node/local, and each other one node/local-NODE-DISK. */
  private String localDirs(int node) {
    List<String> dirs = new ArrayList<>();
    for (int disk = 0; disk < conf.getInt("cluster.local-dirs", 0); disk++) {
      dirs.add(dir + "/node/local" + (node + disk == 0 ? "" : "-" + node + "-" + disk));
    }
    return String.join(",", dirs);
  }

  private void writeClientSettings() throws IOException {
    Map<String, String> keysOfFile =
        Map.of("hdfs-site.xml", "^dfs\\.", "yarn-site.xml", "^yarn\\.", "core-site.xml", "^(?!dfs\\.|yarn\\.)");
    for (Map.Entry<String, String> file : keysOfFile.entrySet()) {
      Configuration site = new Configuration(false);
      clients.getValByRegex(file.getValue()).forEach(site::set);
      try (OutputStream out = Files.newOutputStream(Paths.get(dir, "hadoop", file.getKey()))) {
        site.writeXml(out);
      }
    }
  }
}
