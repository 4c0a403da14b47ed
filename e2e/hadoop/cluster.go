// Package hadoop starts real HDFS and YARN for the tests and the benchmark, in the shapes that companies run them in.
// It drives e2e/cluster, which runs Cluster.java. All of it listens on loopback.
package hadoop

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/colinmarc/hdfs/v2"
	"github.com/colinmarc/hdfs/v2/hadoopconf"

	"sparkship/e2e/testbed"
)

// Nameservice is the name of an HA pair.
const Nameservice = "pair"

// Cluster is a running HDFS, whose superuser is hdfs, and perhaps a YARN.
type Cluster struct {
	Dir string
	// URI is the default file system, and NameNodes are its host:port.
	URI       string
	NameNodes []string
	// Settings are what a client needs.
	Settings map[string]string
	// KDC is nil without Kerberos, and HDFS, the superuser's client, is nil with it.
	KDC  *KDC
	HDFS *hdfs.Client

	guard    *exec.Cmd
	lifeline io.Closer
}

// Start starts a cluster whose state is in dir. It lives until Stop, or until this process dies.
func Start(dir string, options Options) (*Cluster, error) {
	c := &Cluster{Dir: dir, KDC: options.KDC}
	if err := c.startGuard(); err != nil {
		return nil, err
	}
	if err := c.start(options); err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	return c, nil
}

// Attach returns the cluster that `e2e/cluster up` has started in dir. Stop leaves it running.
func Attach(dir string) (*Cluster, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return nil, err
	}
	c := &Cluster{Dir: dir}
	if _, err := c.Run("env"); err != nil {
		return nil, err
	}
	return c, c.connect()
}

// The guard stops the cluster when its stdin closes, so a timed-out or interrupted run leaves no daemon behind.
func (c *Cluster) startGuard() (err error) {
	c.guard = exec.Command("sh", "-c", `read -r _; exec "$0" down`, script())
	c.guard.Env = c.environ()
	c.guard.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if c.lifeline, err = c.guard.StdinPipe(); err != nil {
		return err
	}
	return c.guard.Start()
}

func (c *Cluster) start(options Options) error {
	settings, err := os.MkdirTemp("", "cluster-settings")
	if err != nil {
		return err
	}
	defer os.RemoveAll(settings)
	if err := options.write(settings, c.Dir); err != nil {
		return err
	}
	if _, err := c.Run("daemons", settings); err != nil {
		return err
	}
	if options.NodeManagers > 0 {
		if _, err := c.Run("up"); err != nil {
			return err
		}
	}
	return c.connect()
}

func (c *Cluster) connect() error {
	c.Settings = map[string]string{}
	for _, file := range []string{"core-site.xml", "hdfs-site.xml", "yarn-site.xml"} {
		if err := readSettings(filepath.Join(c.HadoopConfDir(), file), c.Settings); err != nil {
			return err
		}
	}
	c.URI = c.Settings["fs.defaultFS"]
	c.NameNodes = hadoopconf.HadoopConf(c.Settings).Namenodes()
	if c.KDC != nil {
		return nil
	}
	var err error
	c.HDFS, err = hdfs.NewClient(hdfs.ClientOptions{Addresses: c.NameNodes, User: "hdfs"})
	return err
}

// Stop ends the daemons and their containers, and deletes their data.
func (c *Cluster) Stop() error {
	if c.guard == nil {
		return nil
	}
	_ = c.lifeline.Close()
	return c.guard.Wait()
}

// Command returns a run of e2e/cluster on this cluster.
func (c *Cluster) Command(args ...string) *exec.Cmd {
	cmd := exec.Command(script(), args...)
	cmd.Env = c.environ()
	return cmd
}

// Run runs e2e/cluster and returns what it printed.
func (c *Cluster) Run(args ...string) (string, error) {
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

// NodeDir holds the worker nodes' disks: what YARN or the standalone worker unpacks is below it.
func (c *Cluster) NodeDir() string { return filepath.Join(c.Dir, "node") }

// AddUser gives a user a home directory in HDFS.
func (c *Cluster) AddUser(name string) error {
	home := "/user/" + name
	if _, err := c.ask("fs", "-mkdir", "-p", home); err != nil {
		return err
	}
	_, err := c.ask("fs", "-chown", name, home)
	return err
}

func (c *Cluster) environ() []string { return append(os.Environ(), "E2E_CLUSTER_DIR="+c.Dir) }

func script() string { return filepath.Join(testbed.Root(), "e2e", "cluster") }
