import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FsShell;
import org.apache.hadoop.util.ToolRunner;

/** Runs FsShell for a class-data archive. Its own main wants a core-site.xml, which that class path cannot hold. */
public class LoadShellClasses {
  public static void main(String[] args) throws Exception {
    ToolRunner.run(new Configuration(), new FsShell(), args);
  }
}
