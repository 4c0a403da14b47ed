package hdfsbed

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gofrs/flock"
	"github.com/kballard/go-shellquote"

	"sparkship/e2e/testbed"
)

// quickJVM suits short-lived JVMs on few cores.
const quickJVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData -Djava.net.preferIPv4Stack=true"

const fsShell = "org.apache.hadoop.fs.FsShell"

type java struct {
	home, classPath string
	// classes is a class-data archive, which shortens FsShell's start.
	classes string
}

func (j java) program(name string) string {
	return filepath.Join(j.home, "bin", name)
}

// prepareJava compiles this directory's Java, once for each version of it.
func prepareJava(t testing.TB) java {
	t.Helper()
	jars := must(filepath.Glob(filepath.Join(testbed.Tool(t, "hadoop"), "*.jar")))(t)
	javac := "javac"
	if home := os.Getenv("JAVA_HOME"); home != "" {
		javac = filepath.Join(home, "bin", javac)
	}
	javac = must(filepath.EvalSymlinks(must(exec.LookPath(javac))(t)))(t)
	sources := must(filepath.Glob(filepath.Join(testbed.Root(), "e2e", "hdfsbed", "*.java")))(t)
	version := fmt.Append(nil, javac, jars)
	for _, source := range sources {
		version = append(version, must(os.ReadFile(source))(t)...)
	}
	dir := filepath.Join(testbed.Tool(t, "home"), "hdfsbed", fmt.Sprintf("%.8x", sha256.Sum256(version)))
	jar, done := filepath.Join(dir, "bed.jar"), filepath.Join(dir, "done")
	j := java{
		home: filepath.Dir(filepath.Dir(javac)), classPath: strings.Join(append(jars, jar), ":"),
		classes: filepath.Join(dir, "fsshell.jsa"),
	}

	check(t, os.MkdirAll(dir, 0o700))
	lock := flock.New(filepath.Join(dir, "lock"))
	check(t, lock.Lock())
	defer lock.Close() //nolint:errcheck // The lock goes with the process anyway.
	if _, err := os.Stat(done); err == nil {
		return j
	}
	classes := t.TempDir()
	run(t, exec.Command(javac, append([]string{"-J-XX:TieredStopAtLevel=1", "-proc:none", "-cp", strings.Join(jars, ":"), "-d", classes}, sources...)...))
	run(t, exec.Command(j.program("jar"), "cf", jar, "-C", classes, "."))
	// Even a call that finds no NameNode loads most of the client.
	run(t, exec.Command(j.program("java"), append(strings.Fields(quickJVM), "-XX:ArchiveClassesAtExit="+j.classes,
		"-cp", j.classPath, "Rehearsal", "-Dipc.client.connect.max.retries=0", "-ls", "file://"+classes, "hdfs://"+ClosedAddress(t)+"/")...))
	check(t, os.WriteFile(done, nil, 0o600))
	return j
}

func run(t testing.TB, cmd *exec.Cmd) {
	t.Helper()
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
}

// Client is an edge node's installation of Hadoop.
type Client struct {
	// Environ leads to the settings, to Java and to the `hadoop` and `yarn` commands.
	Environ []string
	log     string
}

// Client installs the cluster's settings, with those given on top.
func (c *Cluster) Client(t testing.TB, extra map[string]string) Client {
	t.Helper()
	dir := t.TempDir()
	client := Client{log: filepath.Join(dir, "log")}
	client.Environ = []string{"PATH=" + dir + ":/usr/bin:/bin", "JAVA_HOME=" + c.java.home, "HADOOP_CONF_DIR=" + dir}
	if c.KDC != nil {
		client.Environ = append(client.Environ, "KRB5_CONFIG="+c.KDC.Config, "KRB5CCNAME="+filepath.Join(dir, "no-ticket"))
	}
	WriteSettings(t, filepath.Join(dir, "core-site.xml"), c.Settings)
	WriteSettings(t, filepath.Join(dir, "hdfs-site.xml"), extra)
	start := shellquote.Join(c.java.program("java"), "-Xmx256m", "-Xlog:disable", "-XX:SharedArchiveFile="+c.java.classes,
		"-Dlog4j.configuration=file:"+filepath.Join(testbed.Root(), "e2e", "hadoop", "log4j.properties"))
	for name, class := range map[string]string{"hadoop": fsShell, "yarn": "org.apache.hadoop.yarn.client.cli.ApplicationCLI application"} {
		script := fmt.Sprintf("#!/bin/sh\necho \"$*\" >>%s\nshift\nexec %s %s -cp %s:\"$HADOOP_CONF_DIR\" %s \"$@\"\n",
			shellquote.Join(client.log), start, quickJVM, shellquote.Join(c.java.classPath), class)
		// A file that this process has open for writing cannot be run by a child that another test has just forked.
		install := exec.Command("/bin/sh", "-c", `cat >"$0" && chmod 700 "$0"`, filepath.Join(dir, name))
		install.Stdin = strings.NewReader(script)
		run(t, install)
	}
	return client
}

// Commands returns the command lines of the JVMs that have been started so far.
func (c Client) Commands() []string {
	log, _ := os.ReadFile(c.log)
	return strings.FieldsFunc(string(log), func(r rune) bool { return r == '\n' })
}
