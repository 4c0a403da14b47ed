import java.io.IOException;
import java.net.URI;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.fs.permission.FsPermission;

/** Stands in for an object store's connector: the local disk as bucket://test, with made-up owners and modes. */
public class Bucket extends RawLocalFileSystem {
  @Override
  public URI getUri() {
    return URI.create("bucket://test");
  }

  @Override
  public FileStatus getFileStatus(Path path) throws IOException {
    FileStatus real = super.getFileStatus(path);
    FsPermission mode = new FsPermission((short) (real.isDirectory() ? 0777 : 0666));
    return new FileStatus(real.getLen(), real.isDirectory(), 1, 1, real.getModificationTime(), 0, mode, "", "",
        real.getPath());
  }
}
