// Package observe learns which libraries of this host installed packages load through ctypes or cffi. No file names
// those, so it imports each package that might, once for each content, and looks at what the process has mapped.
package observe

import (
	"context"
	_ "embed"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"sparkship/envpack/host"
	"sparkship/envpack/internal/probe"
	"sparkship/envpack/internal/tree"
	"sparkship/internal/disk"
	"sparkship/internal/hint"
	"sparkship/internal/proc"
	"sparkship/internal/statcache"
)

//go:embed observe.py
var script string

// The largest packages take some seconds to import from a cold network file system.
const patience = time.Minute

// A Request is an environment whose site directories are in a tree.
type Request struct {
	Python probe.Interpreter
	Host   host.Host
	Env    *tree.Tree
	// Sites are the site directories on this host, links resolved, and Conda is the conda environment, or "".
	Sites []string
	Conda string
}

// Libraries returns the paths of the libraries, under each name that they have.
func Libraries(ctx context.Context, r Request) (libraries []string, err error) {
	packages, err := r.candidates(ctx)
	if err != nil {
		return nil, err
	}
	var adding sync.Mutex
	err = statcache.Each(ctx, r.Env.Workers, packages, func(ctx context.Context, p *candidate) error {
		found, err := r.recall(ctx, p)
		adding.Lock()
		defer adding.Unlock()
		libraries = append(libraries, found.Libraries...)
		if found.Unfinished {
			r.Env.Notice(hint.Errorf("if it loads a library of this host, name that in `include`",
				"cannot tell which libraries `%s` loads: importing it crashed, or took over a minute", p.name))
		}
		return err
	})
	slices.Sort(libraries)
	return slices.Compact(libraries), err
}

type observation struct {
	Libraries  []string
	Unfinished bool
}

func (r Request) recall(ctx context.Context, p *candidate) (observation, error) {
	searched := r.Host.Environ.Get("LD_LIBRARY_PATH")
	key := []string{p.name, p.content(), disk.Resolved(r.Python.Stdlib), r.Python.Version, searched}
	return statcache.Memo(r.Host.ScanCache("libraries"), key, func() (observation, statcache.Dependencies, error) {
		found, failed, err := r.run(ctx, p)
		dependencies := statcache.Dependencies{
			Content:  append(slices.DeleteFunc(filepath.SplitList(searched), func(dir string) bool { return !filepath.IsAbs(dir) }), "/etc/ld.so.cache"),
			Presence: found.Libraries,
		}
		if failed { // What it lacks may yet be installed.
			dependencies.Content = append(dependencies.Content, r.Sites...)
		}
		return found, dependencies, err
	})
}

// run gives the package a home and a working directory that are thrown away.
func (r Request) run(ctx context.Context, p *candidate) (found observation, failed bool, err error) {
	modules, err := p.modules()
	if err != nil {
		return found, false, err
	}
	dir, err := os.MkdirTemp("", "sparkship-import-")
	if err != nil {
		return found, false, err
	}
	defer os.RemoveAll(dir)
	installed := append(slices.Clone(r.Sites), r.Python.Sites...)
	if r.Conda != "" {
		installed = append(installed, filepath.Join(r.Conda, "lib"))
	}
	// find_library runs programs. Of two values, the later counts.
	env := append(probe.Environ(r.Host.Environ), "PATH="+r.Host.Environ.Get("PATH")+":/usr/bin:/bin", "HOME="+dir, "TMPDIR="+dir)
	if r.Host.Environ.Get("PYTHONUSERBASE") == "" {
		env = append(env, "PYTHONUSERBASE="+filepath.Join(r.Host.Home(), ".local"))
	}
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	report := filepath.Join(dir, "report")
	args := []string{"-B", "-c", script, report, strings.Join(installed, ":"), strings.Join(r.Host.Framework.Packages, ":")}
	cmd := proc.Command(limited, env, r.Python.Executable, append(args, modules...)...)
	cmd.Dir = dir
	r.Host.Log.Debug().Strs("modules", modules).Msg("importing, to see which libraries they load")
	found.Unfinished = cmd.Run() != nil
	records, err := os.ReadFile(report)
	if errors.Is(err, os.ErrNotExist) {
		err = nil
	}
	for record := range strings.SplitAfterSeq(string(records), "\x00") {
		if library, whole := strings.CutSuffix(record, "\x00"); whole && library != "" {
			found.Libraries = append(found.Libraries, library)
		} else if whole {
			failed = true
		}
	}
	return found, failed || found.Unfinished, errors.Join(ctx.Err(), err)
}
