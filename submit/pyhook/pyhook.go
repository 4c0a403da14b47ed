// Package pyhook holds the Python that patches pyspark in a driver on this host.
//
// It lets Spark 4 run Python data sources and UDTFs in client mode. Spark starts such a function's interpreter on the
// driver too, where that path, relative to an executor's directory, leads nowhere. The hook gives those functions
// bash instead, which exists on both sides, and a start-up file that execs the right Python.
package pyhook

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

//go:embed hook/sitecustomize.py hook/start-worker.sh
var embedded embed.FS

// Variables writes the hook into the cache, once, and returns the variables that make a driver
// use it. python runs the environment on this host, and pythonPath is the driver's PYTHONPATH.
func Variables(cacheDir, python, pythonPath string) (map[string]string, error) {
	dir, err := install(filepath.Join(cacheDir, "planner"))
	if err != nil {
		return nil, fmt.Errorf("cannot write the driver's start-up hook: %w", err)
	}
	if pythonPath != "" {
		pythonPath = ":" + pythonPath
	}
	return map[string]string{"PYTHONPATH": dir + pythonPath, "SPARKSHIP_PLANNER": dir, "SPARKSHIP_WORKER_PYTHON": python}, nil
}

// install names the directory after its content, so a running driver's copy never changes.
func install(parent string) (string, error) {
	hook, _ := fs.Sub(embedded, "hook")
	module, _ := fs.ReadFile(hook, "sitecustomize.py")
	script, _ := fs.ReadFile(hook, "start-worker.sh")
	dir := filepath.Join(parent, fmt.Sprintf("%.8x", sha256.Sum256(append(module, script...))))
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return "", err
	}
	draft, err := os.MkdirTemp(parent, "tmp-")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(draft) }()
	if err := os.CopyFS(draft, hook); err != nil {
		return "", err
	}
	_ = os.Rename(draft, dir) // Losing a race leaves the same files.
	_, err = os.Stat(dir)
	return dir, err
}
