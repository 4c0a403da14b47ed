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
	// FailedIn holds the site directories in which an import failed. Elsewhere it may get further.
	FailedIn []string
}

func (r Request) recall(ctx context.Context, p *candidate) (observation, error) {
	key := []string{p.name, p.content(), disk.Resolved(r.Python.Stdlib), r.Python.Version}
	found, err := r.recallBy(ctx, p, key)
	if err == nil && found.FailedIn != nil && !slices.Equal(found.FailedIn, r.Sites) {
		return r.recallBy(ctx, p, append(key, r.Sites...))
	}
	return found, err
}

func (r Request) recallBy(ctx context.Context, p *candidate, key []string) (observation, error) {
	searched := r.Host.Environ.Get("LD_LIBRARY_PATH")
	return statcache.Memo(r.Host.ScanCache("libraries"), append([]string{searched}, key...), func() (observation, statcache.Dependencies, error) {
		found, suspects, err := r.run(ctx, p)
		dependencies := statcache.Dependencies{
			Content:  append(slices.DeleteFunc(filepath.SplitList(searched), func(dir string) bool { return !filepath.IsAbs(dir) }), "/etc/ld.so.cache"),
			Presence: found.Libraries,
		}
		// What it lacks may yet be installed. Other packages do not count, as PyTorch takes many seconds to import.
		for _, site := range r.Sites {
			for name := range suspects {
				found.FailedIn, dependencies.Content = r.Sites, append(dependencies.Content, filepath.Join(site, name))
			}
		}
		return found, dependencies, err
	})
}

// run gives the package a home and a working directory that are thrown away. suspects are the paths, in any site
// directory, that may be why an import failed.
func (r Request) run(ctx context.Context, p *candidate) (found observation, suspects map[string]bool, err error) {
	modules, err := p.modules()
	if err != nil {
		return found, nil, err
	}
	dir, err := os.MkdirTemp("", "sparkship-import-")
	if err != nil {
		return found, nil, err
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
	suspects = map[string]bool{}
	if found.Unfinished {
		suspects["."] = true
	}
	for record := range strings.SplitAfterSeq(string(records), "\x00") {
		if name, whole := strings.CutSuffix(record, "\x00"); whole && filepath.IsAbs(name) {
			found.Libraries = append(found.Libraries, name)
		} else if whole {
			suspects[name] = true
		}
	}
	return found, suspects, errors.Join(ctx.Err(), err)
}
