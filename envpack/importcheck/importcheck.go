// Package importcheck finds out, without running a script, whether it is sure to fail as it starts. Where there is any
// doubt the script is taken to work.
package importcheck

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"sparkship/envpack/host"
	"sparkship/envpack/internal/probe"
	"sparkship/envpack/internal/source"
	"sparkship/internal/disk"
	"sparkship/internal/statcache"
)

// A Request is a script and all that it can import. Its paths are absolute.
type Request struct {
	// Host has the caller's PYTHONPATH, and the framework's packages.
	Host           host.Host
	Python, Script string
	// Main stands in for Script: a console script, a module or `module:function`, which starts in Host.Dir.
	Main string
	// Brought holds the directories and zips that the job has on its import path besides, and Names the top-level
	// modules that it gets in some other way.
	Brought, Names []string
	// MayGetMore means that the job has a source of modules that cannot be listed.
	MayGetMore bool
	// Content, if it is not empty, changes whenever the job's own modules do. It spares a look at each of them.
	Content string
}

// dir is the directory that Python puts first on the import path.
func (r Request) dir() string {
	if r.Main != "" {
		return r.Host.Dir
	}
	return filepath.Dir(r.Script)
}

// A Problem is a module that nothing supplies, or one that Python cannot compile.
type Problem struct {
	// File is "" where it is Main that asks for the module.
	File string
	Line int
	// Either Module or Syntax, which is Python's message, is set.
	Module, Syntax string
	// Function is set if Module is there, but lacks what Main calls.
	Function string
	// Own means that Module would be part of one of the job's own packages.
	Own bool
	// These say where else Module is known to be: in the project, in a well-known package, or in another Python.
	Elsewhere Elsewhere
	Package   string
	Standard  Standard
}

// A Report lists problems in the order in which the job would meet them, each once.
type Report struct {
	// Fatal ones are sure to end the job. Possible ones, which are listed only if there are no others, may never be met,
	// or be mended as the job runs.
	Fatal, Possible []Problem
}

var errFatal = errors.New("the script must fail")

// Check reads the script and the job's own modules that it imports. If nothing has changed since a report with no
// fatal problem, it only stats a few files. A fatal problem is never taken from memory.
func Check(ctx context.Context, r Request) (Report, error) {
	if r.Main == "" {
		if stat, _ := statcache.Of(r.Script); !stat.IsRegular() { // A pipe can be read only once.
			return Report{}, nil
		}
		r.Script = disk.Resolved(r.Script)
	}
	vars := r.Host.Environ
	key := []string{r.Python, r.Script, r.Main, r.Content, r.Host.Dir, fmt.Sprint(r.Brought, r.Names, r.MayGetMore, probe.Environ(vars), vars.Get("PYTHONPATH"))}
	report, err := statcache.Memo(r.Host.ScanCache("checks"), key, func() (Report, statcache.Dependencies, error) { return check(ctx, r) })
	if errors.Is(err, errFatal) {
		return report, nil
	}
	return report, err
}

func check(ctx context.Context, r Request) (report Report, basis statcache.Dependencies, err error) {
	cache := r.Host.ScanCache("files").Open("imports of "+cmp.Or(r.Script, r.Host.Dir), r.Host.Threads())
	python, err := probe.Ask(ctx, r.Python, r.Host.Environ, r.Host.ScanCache("interpreters"))
	if err != nil {
		return report, basis, err
	}
	builtIn, err := importable(ctx, r.Host, python, nil)
	if err != nil {
		return report, basis, err
	}
	job := &program{
		Request: r, finder: newFinder(r, python, builtIn), facts: map[string]source.Facts{},
		reader: source.Reader{Python: python.Executable, Environ: r.Host.Environ, Cache: cache, Workers: r.Host.Threads()},
	}
	if r.Main != "" {
		if job.entry, err = job.findEntry(ctx, python); err != nil {
			return report, basis, err
		}
	}
	if err := job.load(ctx); err != nil {
		return report, basis, err
	}
	_ = cache.Save() // At worst the modules are parsed again.
	if report, err = job.judge(ctx, python); err == nil && len(report.Fatal) > 0 {
		err = errFatal
	}

	basis.Content = append([]string{r.Python}, python.Sites...)
	for _, path := range r.Brought {
		if stat, _ := statcache.Of(path); !stat.IsDir() {
			basis.Content = append(basis.Content, path)
		}
	}
	if r.Content == "" {
		basis.Content = append(basis.Content, job.files()...)
	} else if r.Script != "" {
		basis.Content = append(basis.Content, r.Script)
	}
	for _, problem := range report.Possible {
		path := filepath.Join(r.dir(), strings.ReplaceAll(problem.Module, ".", "/"))
		basis.Presence = append(basis.Presence, path+".py", path+"/__init__.py")
	}
	return report, basis, err
}
