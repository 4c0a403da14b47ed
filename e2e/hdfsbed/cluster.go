// Package hdfsbed starts real HDFS for tests, in the shapes that companies run it in. All of it listens on loopback.
package hdfsbed

import (
	"bufio"
	"encoding/base64"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"sparkship/e2e/testbed"
)

const (
	// Nameservice is the name of an HA pair.
	Nameservice = "pair"
	// BlockSize is small, so that a small archive has several blocks.
	BlockSize = 1 << 20

	commandTimeout = 10 * time.Minute
)

// Shape says what to start.
type Shape struct {
	HA        bool
	DataNodes int
	// Protection turns on Kerberos, with RPC and data transfer at authentication, integrity or privacy.
	Protection string
}

// Cluster is a running HDFS whose superuser is hdfs.
type Cluster struct {
	// URI is the default file system, and NameNodes are its host:port.
	URI       string
	NameNodes []string
	// Settings are what a client needs.
	Settings map[string]string
	// KDC is nil without Kerberos.
	KDC *KDC

	dir     string
	java    java
	process *exec.Cmd
	mutex   sync.Mutex
	// The JVM ends with its input, and so with this process.
	commands, answers *os.File
}

// Start returns a cluster that runs until Stop, so that tests can share it.
func Start(t testing.TB, shape Shape) *Cluster {
	t.Helper()
	c := &Cluster{java: prepareJava(t)}
	c.dir = must(os.MkdirTemp("", "hdfsbed"))(t)
	started := false
	defer func() {
		if !started {
			c.Stop()
		}
	}()
	c.Settings = map[string]string{
		"dfs.replication":                   strconv.Itoa(shape.DataNodes),
		"dfs.blocksize":                     strconv.Itoa(BlockSize),
		"hadoop.security.key.provider.path": "jceks://file" + filepath.Join(c.dir, "keys.jks"),
	}
	options := []string{"-Xmx512m", "-Djava.io.tmpdir=" + c.dir, "--add-opens=java.base/java.lang=ALL-UNNAMED"}
	daemons := daemonSettings(c.dir)
	if shape.Protection != "" {
		c.KDC = startKDC(t, c.dir)
		options = append(options, "-Djava.security.krb5.conf="+c.KDC.Config)
		maps.Copy(c.Settings, secureClientSettings(shape.Protection))
		maps.Copy(daemons, secureDaemonSettings(c.KDC.Keytab(t, "hdfs/localhost", "HTTP/localhost")))
	}
	maps.Copy(daemons, c.Settings)
	if shape.Protection != "" {
		daemons["dfs.namenode.kerberos.principal"] = servicePrincipal
	}
	WriteSettings(t, filepath.Join(c.dir, "bed.xml"), daemons)

	nameNodes := 1
	if shape.HA {
		nameNodes = 2
	}
	c.launch(t, options, c.dir, strconv.Itoa(nameNodes), strconv.Itoa(shape.DataNodes))
	for i := range nameNodes {
		c.NameNodes = append(c.NameNodes, "localhost:"+c.Do(t, "port", strconv.Itoa(i)))
	}
	c.URI = "hdfs://" + c.NameNodes[0]
	if shape.HA {
		c.URI = "hdfs://" + Nameservice
		maps.Copy(c.Settings, PairSettings(Nameservice, c.NameNodes...))
	}
	c.Settings["fs.defaultFS"] = c.URI
	started = true
	return c
}

func (c *Cluster) launch(t testing.TB, options []string, args ...string) {
	t.Helper()
	classPath := strings.Join([]string{c.dir, filepath.Join(testbed.Root(), "e2e", "hadoop"), c.java.classPath}, ":")
	words := append(append(append(strings.Fields(quickJVM), options...), "-cp", classPath, "Bed"), args...)
	c.process = exec.Command(c.java.program("java"), words...)
	c.process.Dir, c.process.Env = c.dir, []string{"PATH=/usr/bin:/bin", "LC_ALL=C.UTF-8"}
	if c.KDC == nil {
		c.process.Env = append(c.process.Env, "HADOOP_USER_NAME=hdfs")
	}
	stdin, commands, err := os.Pipe()
	check(t, err)
	answers, stdout, err := os.Pipe()
	check(t, err)
	log := must(os.Create(filepath.Join(c.dir, "log")))(t)
	c.commands, c.answers = commands, answers
	c.process.Stdin, c.process.Stdout, c.process.Stderr = stdin, stdout, log
	check(t, c.process.Start())
	for _, inherited := range []*os.File{stdin, stdout, log} {
		check(t, inherited.Close())
	}
}

// Stop ends the servers and deletes their data.
func (c *Cluster) Stop() {
	kill(c.process)
	if c.KDC != nil {
		kill(c.KDC.process)
	}
	_ = os.RemoveAll(c.dir)
}

func kill(cmd *exec.Cmd) {
	if cmd != nil && cmd.Process != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
}

// Do runs one of the commands of Bed.java as the superuser, and returns its answer.
func (c *Cluster) Do(t testing.TB, command ...string) string {
	t.Helper()
	c.mutex.Lock()
	defer c.mutex.Unlock()
	_, _ = fmt.Fprintln(c.commands, strings.Join(command, "\t")) // If the JVM has died, its log says why.
	check(t, c.answers.SetDeadline(time.Now().Add(commandTimeout)))
	line, err := bufio.NewReader(c.answers).ReadString('\n')
	status, encoded, _ := strings.Cut(line, " ")
	answer, _ := base64.StdEncoding.DecodeString(encoded)
	if status != "ok" {
		log, _ := os.ReadFile(filepath.Join(c.dir, "log"))
		t.Fatalf("%q: %s %v\n%s", command, answer, err, log[max(0, len(log)-6000):])
	}
	return string(answer)
}

// Freeze suspends every daemon until the test ends: connections are accepted, and nothing answers.
func (c *Cluster) Freeze(t testing.TB) {
	t.Helper()
	check(t, c.process.Process.Signal(syscall.SIGSTOP))
	t.Cleanup(func() { check(t, c.process.Process.Signal(syscall.SIGCONT)) })
}

// StartResourceManager adds one, with no NodeManager, and puts its addresses into Settings.
func (c *Cluster) StartResourceManager(t testing.TB) {
	t.Helper()
	rpc, web, _ := strings.Cut(strings.ReplaceAll(c.Do(t, "start-resourcemanager"), "127.0.0.1", "localhost"), " ")
	c.Settings["yarn.resourcemanager.address"], c.Settings["yarn.resourcemanager.webapp.address"] = rpc, web
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return value
	}
}
