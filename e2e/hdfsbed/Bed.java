import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.Set;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.crypto.key.KeyProvider;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FsShell;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hdfs.DistributedFileSystem;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.hdfs.MiniDFSNNTopology;
import org.apache.hadoop.hdfs.server.namenode.NameNode;
import org.apache.hadoop.security.Credentials;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ApplicationSubmissionContext;
import org.apache.hadoop.yarn.api.records.ContainerLaunchContext;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.client.api.YarnClient;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.resourcemanager.ResourceManager;

/**
 * Runs HDFS, and on request a ResourceManager: Bed DIRECTORY NAMENODES DATANODES. It obeys one tab-separated command
 * per line of stdin, answers each with "ok" or "failed" and base64, and ends with its input.
 */
public class Bed {
  private final Configuration conf;
  private final MiniDFSCluster cluster;
  private final List<MiniDFSCluster.DataNodeProperties> stopped = new ArrayList<>();
  private int active;
  private YarnClient yarn;

  public static void main(String[] args) {
    PrintStream answers = System.out;
    System.setOut(System.err);
    try {
      Bed bed = new Bed(new File(args[0]), Integer.parseInt(args[1]), Integer.parseInt(args[2]));
      BufferedReader commands = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
      for (String line; (line = commands.readLine()) != null; ) {
        String[] words = line.split("\t");
        String status = "ok ", text;
        try {
          text = bed.obey(words[0], Arrays.copyOfRange(words, 1, words.length));
        } catch (Exception failure) {
          failure.printStackTrace();
          status = "failed ";
          text = failure.toString();
        }
        answers.println(status + Base64.getEncoder().encodeToString(text.getBytes(StandardCharsets.ISO_8859_1)));
      }
    } catch (Throwable failure) {
      failure.printStackTrace();
    }
    Runtime.getRuntime().halt(0);
  }

  private Bed(File dir, int nameNodes, int dataNodes) throws Exception {
    // Hadoop's defaults register as these classes load, and must come before ours.
    HdfsConfiguration.init();
    conf = new YarnConfiguration();
    Configuration.addDefaultResource("loopback.xml");
    Configuration.addDefaultResource("bed.xml");
    UserGroupInformation.setConfiguration(conf);
    MiniDFSCluster.Builder builder = new MiniDFSCluster.Builder(conf, new File(dir, "data"))
        .numDataNodes(dataNodes).storagesPerDatanode(1);
    if (nameNodes == 2) {
      builder.nnTopology(MiniDFSNNTopology.simpleHATopology());
    }
    cluster = builder.build();
    if (nameNodes == 2) {
      cluster.transitionToActive(0);
    }
    cluster.waitActive();
  }

  private String obey(String command, String[] args) throws Exception {
    NameNode nameNode = cluster.getNameNode(active);
    DistributedFileSystem hdfs = cluster.getFileSystem(active);
    switch (command) {
      case "port" -> {
        return "" + cluster.getNameNodePort(Integer.parseInt(args[0]));
      }
      case "active-port" -> {
        return "" + cluster.getNameNodePort(active);
      }
      case "fs" -> {
        return shell(hdfs, args);
      }
      case "tree" -> {
        return hdfs.exists(new Path(args[0])) ? tree(hdfs, hdfs.getFileStatus(new Path(args[0]))) : "";
      }
      case "write" -> {
        try (FSDataOutputStream out = hdfs.create(new Path(args[0]))) {
          out.writeBytes(args[1]);
        }
      }
      case "append-and-hold" -> {
        FSDataOutputStream out = hdfs.append(new Path(args[0]));
        out.writeBytes(args[1]);
        out.hflush();
      }
      case "read-setting" -> {
        Configuration site = new Configuration(false);
        Arrays.stream(args, 1, args.length).forEach(file -> site.addResource(new Path(file)));
        return new String(site.getTrimmed(args[0], "").getBytes(StandardCharsets.UTF_8), StandardCharsets.ISO_8859_1);
      }
      case "set-time" -> hdfs.setTimes(new Path(args[0]), Long.parseLong(args[1]), -1);
      case "quota" -> hdfs.setQuota(new Path(args[0]), Long.parseLong(args[1]), Long.parseLong(args[2]));
      case "safe-mode" -> hdfs.setSafeMode(org.apache.hadoop.fs.SafeModeAction.valueOf(args[0]));
      case "erasure-code" -> {
        hdfs.enableErasureCodingPolicy("XOR-2-1-1024k");
        hdfs.setErasureCodingPolicy(new Path(args[0]), "XOR-2-1-1024k");
      }
      case "encrypt" -> {
        KeyProvider keys = nameNode.getNamesystem().getProvider();
        String key = "key" + keys.getKeys().size();
        keys.createKey(key, KeyProvider.options(conf));
        keys.flush();
        hdfs.getClient().setKeyProvider(keys);
        hdfs.createEncryptionZone(new Path(args[0]), key);
      }
      case "resign" -> cluster.transitionToStandby(active);
      case "elect" -> cluster.transitionToActive(active = 1 - active);
      case "stop-datanode" -> stopped.add(cluster.stopDataNode(0));
      case "restart-datanodes" -> {
        while (!stopped.isEmpty()) {
          cluster.restartDataNode(stopped.remove(0), true);
        }
        cluster.waitActive();
      }
      case "token" -> writeToken(hdfs, args[0], args[1], args[2]);
      case "start-resourcemanager" -> {
        return startResourceManager();
      }
      case "submit" -> {
        return submit(args);
      }
      case "kill" -> yarn.killApplication(ApplicationId.fromString(args[0]));
      default -> throw new IllegalArgumentException(command);
    }
    return "";
  }

  private String shell(DistributedFileSystem hdfs, String[] args) throws Exception {
    Configuration direct = new Configuration(conf);
    direct.set("fs.defaultFS", hdfs.getUri().toString());
    ByteArrayOutputStream output = new ByteArrayOutputStream();
    System.setOut(new PrintStream(output, true));
    try {
      if (new FsShell(direct).run(args) != 0) {
        throw new IllegalStateException("FsShell failed");
      }
    } finally {
      System.setOut(System.err);
    }
    return output.toString(StandardCharsets.ISO_8859_1);
  }

  private static String tree(DistributedFileSystem hdfs, FileStatus top) throws Exception {
    StringBuilder lines = new StringBuilder(String.format("%s\t%s\t%b\t%d\t%d\t%d%n", top.getPath().toUri().getPath(),
        top.getOwner(), top.isDirectory(), top.getPermission().toShort(), top.getLen(), top.getModificationTime()));
    if (top.isDirectory()) {
      for (FileStatus child : hdfs.listStatus(top.getPath())) {
        lines.append(tree(hdfs, child));
      }
    }
    return lines.toString();
  }

  private void writeToken(DistributedFileSystem hdfs, String principal, String keytab, String file) throws Exception {
    Credentials tokens = new Credentials();
    UserGroupInformation.loginUserFromKeytabAndReturnUGI(principal, keytab).doAs(
        (java.security.PrivilegedExceptionAction<Object>) () ->
            new Path(hdfs.getUri()).getFileSystem(conf).addDelegationTokens("hdfs", tokens));
    tokens.writeTokenStorageFile(new Path("file://" + file), conf);
  }

  /** Returns its RPC and web addresses. With no NodeManager, an application stays ACCEPTED until it is killed. */
  private String startResourceManager() throws Exception {
    ResourceManager manager = new ResourceManager();
    manager.init(new YarnConfiguration(conf));
    manager.start();
    yarn = YarnClient.createYarnClient();
    yarn.init(manager.getConfig());
    yarn.start();
    return manager.getConfig().get(YarnConfiguration.RM_ADDRESS) + " "
        + manager.getConfig().get(YarnConfiguration.RM_WEBAPP_ADDRESS);
  }

  private String submit(String[] tags) throws Exception {
    ApplicationSubmissionContext application = yarn.createApplication().getApplicationSubmissionContext();
    application.setApplicationTags(Set.of(tags));
    application.setResource(Resource.newInstance(1024, 1));
    application.setAMContainerSpec(ContainerLaunchContext.newInstance(null, null, List.of("true"), null, null, null));
    return yarn.submitApplication(application).toString();
  }
}
