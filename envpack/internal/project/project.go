// Package project decides which of the user's own files travel. A project travels whole, and elsewhere what the job
// imports and names. All else that the job could reach is listed, so that reading it on a node can stop the job.
package project

import (
	"cmp"
	"context"
	"path"
	"slices"
	"sync"

	"sparkship/envpack/host"
	"sparkship/envpack/internal/source"
	"sparkship/envpack/internal/tree"
	"sparkship/internal/disk"
	"sparkship/internal/statcache"
)

// A Job is how the user's code is started. With no Script and no Interactive, only what the interpreter imports travels.
type Job struct {
	// Script is the main file, as the job names it, and Args the words after it.
	Script string
	Args   []string
	// Interactive means that the working directory is on the import path, and that no source says what will be imported.
	Interactive bool
	// ImportDirs are entries that a running driver has added to its import path. Their modules and packages travel.
	ImportDirs []string
	// Modules are known to be imported, though no source may say so.
	Modules []string
	// Never holds directories of the caller's own, such as a store.
	Never []string
}

// A Request is a job and its circumstances.
type Request struct {
	Job    Job
	Host   host.Host
	Config tree.Config
	Reader source.Reader
	// Data maps each directory that travels as data to its alias.
	Data map[string]string
	// Env holds what travels with the environment, and PythonPath is where its interpreter looks for modules.
	Env        *tree.Tree
	PythonPath []string
}

// A Picker gathers the user's files. It knows each by its real path.
type Picker struct {
	Request
	roots []*root
	// workingDir and script are nil if the job has none.
	workingDir *dir
	script     *item

	mutex sync.Mutex
	dirs  map[string]*dir

	// ways maps each link that leads to something of the job's to its target.
	ways map[string]string
	// takenOutside holds what `include` has taken from around the roots.
	takenOutside []string
	// spelt holds the parts of the paths that the job spells out, once all of its modules have been read.
	spelt map[string]bool
	follower
}

// NewPicker returns a picker that has taken nothing yet.
func NewPicker(r Request) *Picker {
	r.Job.Never = append(slices.Clip(r.Job.Never), r.Host.CacheDir)
	for i, never := range r.Job.Never {
		r.Job.Never[i] = disk.Resolved(never)
	}
	return &Picker{Request: r, dirs: map[string]*dir{}, ways: map[string]string{}, follower: follower{wanted: map[string]bool{}}}
}

// AddImportDir takes the project of a directory on the import path, and in any case its modules and packages but for
// those that skip names.
func (p *Picker) AddImportDir(ctx context.Context, source string, skip map[string]bool) error {
	d, err := p.addCodeDir(ctx, p.resolve(source), skip)
	if err != nil {
		return err
	}
	p.search = append(p.search, d)
	return p.takeImportables(ctx, d, asImported)
}

// AddSearchDir takes the project of a directory on the import path, and in any case what the job imports from there.
func (p *Picker) AddSearchDir(ctx context.Context, source string) error {
	d, err := p.addCodeDir(ctx, p.resolve(source), nil)
	if err != nil {
		return err
	}
	return p.addSearchDir(ctx, d)
}

// AddImportFile takes a module, a package or a zip that the interpreter reaches through a finder, a link or its path.
func (p *Picker) AddImportFile(ctx context.Context, source string) error {
	source = p.resolve(source)
	stat, _ := statcache.Of(source)
	if stat.IsDir() && p.isTop(source) {
		return p.AddImportDir(ctx, source, nil)
	}
	d, err := p.addCodeDir(ctx, path.Dir(source), nil)
	if err != nil {
		return err
	}
	if !slices.Contains(p.search, d) {
		p.search = append(p.search, d)
	}
	if it := d.find(path.Base(source)); it != nil {
		return p.take(ctx, it, asPackaged)
	}
	return nil
}

// Finish takes what the job needs besides, and adds all that has been taken to code.
func (p *Picker) Finish(ctx context.Context, code *tree.Tree) (*Selection, error) {
	for _, step := range []func(context.Context) error{p.addJob, p.addObserved, p.followImports, p.takeNamed, p.takeIncluded, p.takeIncludedOutside, p.listNeighbours, p.inspect} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	return p.selection(code)
}

func (p *Picker) addJob(ctx context.Context) (err error) {
	if stat, _ := statcache.Of(p.Job.Script); stat.IsRegular() {
		if err := p.addScript(ctx); err != nil {
			return err
		}
	} else if !p.Job.Interactive {
		return nil
	}
	here := p.resolve(p.Host.Dir)
	if !p.Job.Interactive {
		p.addRoot(here).listed = true
		p.workingDir, err = p.use(here)
		return err
	}
	if p.workingDir, err = p.addCodeDir(ctx, here, nil); err != nil {
		return err
	}
	p.added = slices.Insert(p.added, 0, here)
	if err := p.addSearchDir(ctx, p.workingDir); err != nil || p.isCommon(here) || p.inWholeProject(here) {
		return err
	}
	return p.takeImportables(ctx, p.workingDir, asFound)
}

// addObserved takes what a running driver has shown. From a home or a common directory, that is only what it imports.
func (p *Picker) addObserved(ctx context.Context) (err error) {
	for _, entry := range p.Job.ImportDirs {
		err = cmp.Or(err, p.addPathEntry(ctx, entry))
		source := disk.Resolved(entry)
		at := slices.IndexFunc(p.search, func(d *dir) bool { return d.path == source })
		if err == nil && at >= 0 && !p.isCommon(source) && !p.inWholeProject(source) {
			err = p.takeImportables(ctx, p.search[at], asImported)
		}
	}
	for _, name := range p.Job.Modules {
		err = cmp.Or(err, p.want(ctx, name))
	}
	return err
}

func (p *Picker) addScript(ctx context.Context) error {
	script := p.resolve(p.Job.Script)
	d, err := p.addCodeDir(ctx, path.Dir(script), nil)
	if err != nil {
		return err
	}
	if p.script = d.find(path.Base(script)); p.script == nil {
		return statcache.Unreadable(d.path, d.err)
	}
	p.script.taken, p.script.final = true, ""
	p.queue(p.script)
	p.added = slices.Insert(p.added, 0, d.path)
	// Where the script is a link, __file__ leads to another directory than sys.path does.
	if _, err := p.addCodeDir(ctx, p.resolve(path.Dir(p.Job.Script)), nil); err != nil {
		return err
	}
	return p.addSearchDir(ctx, d)
}
