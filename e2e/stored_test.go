package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sparkship/e2e/testbed"
)

func TestEnvironmentFromAnArchiveOnHDFS(t *testing.T) {
	testbed.Exhaustive(t)
	e := newEdge(t)
	remote := "/user/" + e.user + "/env.tar.gz"
	put := func(version string) {
		env := filepath.Join(t.TempDir(), "venv")
		e.ok("/usr/bin/python3", "-m", "venv", "--without-pip", env)
		writeFile(t, filepath.Join(sitePackages(t, env), "greeting.py"), fmt.Sprintf("__version__ = %q", version))
		e.ok("tar", "-czf", env+".tar.gz", "-C", env, ".")
		must(t, cluster.HDFS.RemoveAll(remote))
		must(t, cluster.HDFS.CopyToRemote(env+".tar.gz", remote))
	}
	upload := func() string { return e.ok("sparkship", "upload", "--env", "hdfs://"+remote+"#environment").stdout }

	put("1")
	first := upload()
	equal(t, "the settings for the same archive", upload(), first)
	equal(t, "copies on this host", strings.Count(e.ok("find", e.cacheDir(), "-name", "env.tar.gz").stdout, "\n"), 1)
	put("2")
	if upload() == first {
		t.Error("a new archive under the old name gave the old image")
	}
	e.run("sparkship", "upload", "--env", "hdfs://"+remote+".missing").failedWith("no such file")

	got := e.report(e.onYARN("cluster", "--ship-env", "hdfs://"+remote, "probe.py", "greeting")).clusterMode(t)
	equal(t, "the package", got.Executor.Versions["greeting"], "2")
}

func TestSettingsOfTheFirstReleaseStillRun(t *testing.T) {
	testbed.Exhaustive(t)
	e := newEdge(t)
	old := e.file("sparkship")
	must(t, os.Symlink(testbed.FirstRelease(t), old))
	saved := e.ok(old, "upload", "--env", numpyVenv(t), "--spark-submit", e.realSubmit()).stdout
	writeFile(t, e.file("job.properties"), readFile(t, e.defaultsFile())+saved)

	e.ok("sparkship", "gc")
	e.report(e.onYARN("cluster", "--properties-file", "job.properties", "probe.py", "numpy")).clusterMode(t)
	e.holds(0)
	equal(t, "archives listed", strings.Count(e.ok("sparkship", "ls").stdout, " archive "), 1)
	awaitApplicationsOf(t, e.user)
	e.ok("sparkship", "gc", "--older-than", "0s")
	equal(t, "files left", len(filesBelow(t, e.store())), 0)
}
