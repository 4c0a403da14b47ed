package spark

import (
	"path"

	"sparkship/envpack/host"
	"sparkship/internal/disk"
	"sparkship/submit/pyhook"
)

// Framework tells envpack what the Spark at home supplies on every node. home may be "".
func Framework(home string) host.Framework {
	python, jars := disk.Resolved(path.Join(home, "python")), disk.Resolved(path.Join(home, "jars"))
	return host.Framework{
		Packages: []string{"pyspark", "py4j"},
		Versions: pythonVersions(home),
		Extras:   map[string][]string{"pyspark": {"sql", "ml", "mllib", "pandas-on-spark", "pandas_on_spark", "connect", "pipelines"}},
		IsOwnPath: func(entry string) bool {
			return path.Base(entry) == "pyspark" && disk.Exists(path.Join(entry, "jars")) || disk.Exists(path.Join(entry, "lib/pyspark.zip")) ||
				home != "" && (disk.Within(python, entry) || disk.Within(jars, entry))
		},
		Variables: []string{
			"JAVA_HOME", "JAVA_LD_LIBRARY_PATH", "SPARK_HOME", "SPARK_CONF_DIR", "PYSPARK_PYTHON", "PYSPARK_DRIVER_PYTHON",
			"HADOOP_HOME", "HADOOP_CONF_DIR", "YARN_CONF_DIR",
		},
		Droppings: []string{"spark-warehouse", "metastore_db", "derby.log"},
		Furniture: []string{
			"__spark_*", "__pyfiles__", "__app__.jar", "pyspark.zip", "py4j-*.zip",
			"tmp", "container_tokens", "container_*.tokens", "launch_container.sh", "default_container_executor*", ".*.crc", "stdout", "stderr",
			"spark-warehouse", "metastore_db", "derby.log",
		},
		Files:   map[string]string{pyhook.WorkerScript: pyhook.Files()[pyhook.WorkerScript]},
		Startup: pyhook.Startup(),
	}
}
