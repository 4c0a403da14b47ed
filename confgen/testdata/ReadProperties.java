import com.fasterxml.jackson.databind.ObjectMapper;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.spark.util.Utils;
import scala.collection.JavaConverters;

/** Prints, as JSON, what Spark reads from the files DIR/0 to DIR/COUNT-1. */
public class ReadProperties {
  public static void main(String[] args) throws Exception {
    List<Map<String, String>> files = new ArrayList<>();
    for (int i = 0; i < Integer.parseInt(args[1]); i++) {
      files.add(JavaConverters.mapAsJavaMap(Utils.getPropertiesFromFile(args[0] + "/" + i)));
    }
    new ObjectMapper().writeValue(System.out, files);
  }
}
