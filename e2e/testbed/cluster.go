package testbed

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/colinmarc/hdfs/v2"
	"github.com/colinmarc/hdfs/v2/hadoopconf"
)

// Cluster is a running e2e/cluster: real HDFS and YARN on loopback.
type Cluster struct {
	Dir      string
	HDFS     *hdfs.Client // as the superuser
	guard    *exec.Cmd
	lifeline io.Closer
}

// StartCluster starts a cluster whose state is in dir. It lives until Stop, or until this process dies.
func StartCluster(dir string) (*Cluster, error) {
	c := &Cluster{Dir: dir}
	if err := c.startGuard(); err != nil {
		return nil, err
	}
	if err := c.start(); err != nil {
		_ = c.Stop()
		return nil, err
	}
	return c, nil
}

// The guard stops the cluster when its stdin closes, so a timed-out or interrupted run leaves no daemon behind.
func (c *Cluster) startGuard() (err error) {
	c.guard = exec.Command("sh", "-c", `read -r _; exec "$0" down`, clusterScript())
	c.guard.Env = c.environ()
	c.guard.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if c.lifeline, err = c.guard.StdinPipe(); err != nil {
		return err
	}
	return c.guard.Start()
}

func (c *Cluster) start() error {
	if _, err := c.Do("up"); err != nil {
		return err
	}
	conf, err := hadoopconf.Load(c.HadoopConfDir())
	if err != nil {
		return err
	}
	options := hdfs.ClientOptionsFromConf(conf)
	options.User = "hdfs"
	c.HDFS, err = hdfs.NewClient(options)
	return err
}

// Stop ends the daemons and their containers, and deletes their data.
func (c *Cluster) Stop() error {
	_ = c.lifeline.Close()
	return c.guard.Wait()
}

// Command returns a run of e2e/cluster on this cluster.
func (c *Cluster) Command(args ...string) *exec.Cmd {
	cmd := exec.Command(clusterScript(), args...)
	cmd.Env = c.environ()
	return cmd
}

// Do runs e2e/cluster and returns what it printed.
func (c *Cluster) Do(args ...string) (string, error) {
	var stderr strings.Builder
	cmd := c.Command(args...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("e2e/cluster %s: %w\n%s", strings.Join(args, " "), err, &stderr)
	}
	return strings.TrimSpace(string(stdout)), nil
}

// HadoopConfDir holds the clients' *-site.xml.
func (c *Cluster) HadoopConfDir() string { return filepath.Join(c.Dir, "hadoop") }

// NodeDir is the worker node's disk: what YARN or the standalone worker unpacks is below it.
func (c *Cluster) NodeDir() string { return filepath.Join(c.Dir, "node") }

// AddUser gives a user a home directory in HDFS.
func (c *Cluster) AddUser(name string) error {
	home := "/user/" + name
	if err := c.HDFS.MkdirAll(home, 0o755); err != nil {
		return err
	}
	return c.HDFS.Chown(home, name, "")
}

func (c *Cluster) environ() []string { return append(os.Environ(), "E2E_CLUSTER_DIR="+c.Dir) }

func clusterScript() string { return filepath.Join(Root(), "e2e", "cluster") }
