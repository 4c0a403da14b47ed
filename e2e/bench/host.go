package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"
)

// A host is the hardware that the figures belong to.
type host struct {
	CPU    string `json:"cpu"`
	Cores  int    `json:"cores"`
	Memory uint64 `json:"memory_bytes"`
}

func (h host) String() string {
	return fmt.Sprintf("%d cores of %s, %.0f GiB of memory", h.Cores, h.CPU, float64(h.Memory)/(1<<30))
}

func describeHost() (host, error) {
	h := host{CPU: runtime.GOARCH, Cores: runtime.NumCPU()}
	processors, err := os.ReadFile("/proc/cpuinfo")
	if err != nil {
		return h, err
	}
	if model := regexp.MustCompile(`model name\s*: (.*)`).FindSubmatch(processors); model != nil {
		h.CPU = string(model[1])
	}
	var system syscall.Sysinfo_t
	err = syscall.Sysinfo(&system)
	h.Memory = system.Totalram * uint64(system.Unit)
	return h, err
}

// versions names what was installed, not what was asked for.
func (l *lab) versions() ([]string, error) {
	ours, err := output(exec.Command(l.file("bin/sparkship"), "--version"))
	if err != nil {
		return nil, err
	}
	versions := []string{strings.Replace(ours, " version", "", 1)}
	for _, peer := range [][2]string{{"conda", "conda-pack"}, {"peers", "venv-pack2"}, {"peers", "pex"}, {"peers", "cluster-pack"}} {
		version, err := output(exec.Command(l.program(peer[0], "python"), "-c",
			"import importlib.metadata as m, sys; print(m.version(sys.argv[1]))", peer[1]))
		if err != nil {
			return nil, err
		}
		versions = append(versions, peer[1]+" "+version)
	}
	for _, jar := range [][2]string{
		{"Spark", filepath.Join(l.realSpark(), "jars", "spark-core_*.jar")},
		{"Hadoop", filepath.Join(l.tools["hadoop"], "hadoop-client-minicluster-*.jar")},
	} {
		found, _ := filepath.Glob(jar[1])
		if len(found) != 1 {
			return nil, fmt.Errorf("found %d files like `%s`, not 1", len(found), jar[1])
		}
		versions = append(versions, jar[0]+" "+strings.TrimSuffix(found[0][strings.LastIndex(found[0], "-")+1:], ".jar"))
	}
	return versions, nil
}
