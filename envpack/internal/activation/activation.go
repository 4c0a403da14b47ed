// Package activation learns at pack time what activating a conda environment does, so that no script runs on a node.
package activation

import (
	"context"
	_ "embed"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sparkship/envpack/host"
	"sparkship/internal/disk"
	"sparkship/internal/hint"
	"sparkship/internal/proc"
	"sparkship/internal/statcache"
)

//go:embed activate.bash
var script string

// In values, these stand for the environment's directory and the home directory, wherever they turn out to be.
const (
	Prefix = "@PREFIX@"
	Home   = "@HOME@"
)

// Directories holds what activation reads, under the prefix. It may hold credentials, and only its effect travels.
var Directories = []string{"etc/conda/activate.d", "etc/conda/deactivate.d", "etc/conda/env_vars.d"}

// Effect is what activation changes.
type Effect struct {
	// Variables holds KEY=VALUE pairs, sorted.
	Variables []string
	// These are what it adds to PATH, PYTHONPATH and LD_LIBRARY_PATH.
	Path, PythonPath, LibraryPath []string
	// Withheld names the variables that look like credentials.
	Withheld []string
}

// Learn activates the environment at prefix in a shell of its own, unless the answer in the cache still holds.
func Learn(ctx context.Context, prefix string, h host.Host) (Effect, error) {
	return statcache.Memo(h.ScanCache("activation"), []string{prefix}, func() (Effect, statcache.Dependencies, error) {
		scriptDir, variablesDir := filepath.Join(prefix, Directories[0]), filepath.Join(prefix, Directories[2])
		scripts, state := disk.Glob(scriptDir, "*.sh"), filepath.Join(prefix, "conda-meta", "state")
		files := append(disk.Glob(variablesDir, "*.json"), state)
		dependencies := statcache.Dependencies{Content: slices.Concat(scripts, files, []string{scriptDir, variablesDir, filepath.Dir(state)})}

		variables, err := declared(files, state)
		if err == nil && len(scripts) > 0 {
			variables, err = source(ctx, prefix, scripts, variables, &dependencies)
		}
		return effectOf(variables, prefix, h.Framework), dependencies, err
	})
}

// declared reads the variables of packages and then those of `conda env config vars`.
func declared(files []string, state string) (map[string]string, error) {
	variables := map[string]string{}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if os.IsNotExist(err) || err == nil && len(text) == 0 {
			continue
		}
		if err != nil {
			return nil, statcache.Unreadable(file, err)
		}
		var values map[string]json.RawMessage
		if err = json.Unmarshal(text, &values); err == nil && file == state {
			text, values = values["env_vars"], nil
			if text != nil {
				err = json.Unmarshal(text, &values)
			}
		}
		if err != nil {
			return nil, hint.Errorf("mend or remove that file", "reading the variables in `%s`: %w", file, err)
		}
		for name, raw := range values {
			value := string(raw) // a number, unless it is a string
			_ = json.Unmarshal(raw, &value)
			variables[name] = value
		}
	}
	maps.DeleteFunc(variables, func(_, value string) bool { return value == "***unset***" })
	return variables, nil
}

const (
	systemPath = "/usr/bin:/bin"
	standInFor = "/nonexistent/sparkship-home"
)

func source(ctx context.Context, prefix string, scripts []string, before map[string]string, dependencies *statcache.Dependencies) (map[string]string, error) {
	env := []string{"CONDA_PREFIX=" + prefix, "HOME=" + standInFor, "PATH=" + prefix + "/bin:" + systemPath, "PYTHONDONTWRITEBYTECODE=1"}
	for name, value := range before {
		env = append(env, name+"="+value)
	}
	output, err := proc.Output(ctx, env, "/bin/bash", append([]string{"--norc", "--noprofile", "-c", script, "bash"}, scripts...)...)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		return nil, hint.Errorf("check that `conda activate` works on it under `/bin/bash`", "running the activation scripts of `%s`: %w", prefix, err)
	}
	trace, exported, _ := strings.Cut(string(output), "\x00")
	for _, script := range scripts {
		text, _ := os.ReadFile(script)
		trace += "\n" + strings.NewReplacer("${CONDA_PREFIX}", prefix, "$CONDA_PREFIX", prefix).Replace(string(text))
	}
	watchPaths(trace, prefix, dependencies)

	after := map[string]string{}
	for pair := range strings.SplitSeq(exported, "\x00") {
		if name, value, ok := strings.Cut(pair, "="); ok {
			after[name] = strings.ReplaceAll(value, standInFor, Home)
		}
	}
	return after, nil
}

// watchPaths records all that the scripts may have tested, listed, sourced or read.
func watchPaths(trace, prefix string, dependencies *statcache.Dependencies) {
	for _, path := range regexp.MustCompile(`(`+regexp.QuoteMeta(prefix)+`)?/[^\s'":;=()<>|]*`).FindAllString(trace, -1) {
		stat, _ := statcache.Of(path)
		switch inside := strings.HasPrefix(path, prefix+"/"); {
		case strings.HasPrefix(path, "/proc/") || strings.HasPrefix(path, "/sys/") || strings.HasPrefix(path, "/dev/"):
		case inside:
			dependencies.Content = append(dependencies.Content, path, filepath.Dir(path))
		case stat.IsRegular():
			dependencies.Content = append(dependencies.Content, path)
		default:
			dependencies.Presence = append(dependencies.Presence, path)
		}
	}
}
