import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.Channels;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.crypto.key.KeyProvider;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FsShell;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hdfs.DistributedFileSystem;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.hdfs.server.namenode.NameNode;
import org.apache.hadoop.security.Credentials;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ApplicationSubmissionContext;
import org.apache.hadoop.yarn.api.records.ContainerLaunchContext;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.client.api.YarnClient;
import org.apache.hadoop.yarn.server.resourcemanager.ResourceManager;

/**
 * What tests do to a Cluster, as its superuser. Each connection to the socket `commands`, in the working directory,
 * brings one tab-separated command. The answer is a line, "ok" or "failed", and then the output.
 */
class Commands {
  private final Configuration conf;
  private final MiniDFSCluster cluster;
  private final ResourceManager resourceManager;
  private final ServerSocketChannel socket = ServerSocketChannel.open(StandardProtocolFamily.UNIX);
  private final List<MiniDFSCluster.DataNodeProperties> stopped = new ArrayList<>();
  private int active;
  private YarnClient yarn;

  Commands(Cluster running) throws IOException {
    conf = running.conf;
    cluster = running.hdfs;
    resourceManager = running.resourceManager;
    socket.bind(UnixDomainSocketAddress.of("commands"), 1024);
  }

  void serve() {
    while (socket.isOpen()) {
      try (SocketChannel test = socket.accept()) {
        String line = new String(Channels.newInputStream(test).readAllBytes(), StandardCharsets.UTF_8);
        Channels.newOutputStream(test).write(answer(line.split("\t")).getBytes(StandardCharsets.ISO_8859_1));
      } catch (IOException testHasGone) {
        testHasGone.printStackTrace();
      }
    }
  }

  private String answer(String[] words) {
    try {
      return "ok\n" + obey(words[0], Arrays.copyOfRange(words, 1, words.length));
    } catch (Exception failure) {
      failure.printStackTrace();
      return "failed\n" + failure;
    }
  }

  private String obey(String command, String[] args) throws Exception {
    NameNode nameNode = cluster.getNameNode(active);
    DistributedFileSystem hdfs = cluster.getFileSystem(active);
    switch (command) {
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
      case "lose-blocks" -> {
        for (var block : hdfs.getClient().getLocatedBlocks(args[0], 0).getLocatedBlocks()) {
          for (var node : cluster.getDataNodes()) {
            node.getFSDataset().invalidate(block.getBlock().getBlockPoolId(), new org.apache.hadoop.hdfs.protocol.Block[] {block.getBlock().getLocalBlock()});
          }
        }
        while (hdfs.getClient().getLocatedBlocks(args[0], 0).get(0).getLocations().length > 0) {
          cluster.triggerBlockReports();
          Thread.sleep(100);
        }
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
      case "submit" -> {
        return submit(args);
      }
      case "kill" -> yarn().killApplication(ApplicationId.fromString(args[0]));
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

  private YarnClient yarn() {
    if (yarn == null) {
      yarn = YarnClient.createYarnClient();
      yarn.init(resourceManager.getConfig());
      yarn.start();
    }
    return yarn;
  }

  /** With no NodeManager, the application stays ACCEPTED until it is killed. */
  private String submit(String[] tags) throws Exception {
    ApplicationSubmissionContext application = yarn().createApplication().getApplicationSubmissionContext();
    application.setApplicationTags(Set.of(tags));
    application.setResource(Resource.newInstance(1024, 1));
    application.setAMContainerSpec(ContainerLaunchContext.newInstance(null, null, List.of("true"), null, null, null));
    return yarn().submitApplication(application).toString();
  }
}
