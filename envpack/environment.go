package envpack

import (
	"cmp"
	"context"
	"encoding/hex"
	"slices"

	"sparkship/envpack/assembly"
	"sparkship/envpack/find"
	"sparkship/envpack/internal/bytecode"
	"sparkship/envpack/internal/layout"
	"sparkship/envpack/internal/probe"
	"sparkship/envpack/internal/tree"
	"sparkship/internal/disk"
)

// contents is an image's tree, before it is cut into layers. It is empty if no environment ships.
type contents struct {
	layout    *layout.Layout
	env, code []*tree.Entry
}

// addEnvironment adds the layers that hold all that the interpreter can import.
func (im *Image) addEnvironment(ctx context.Context, progress Progress) error {
	r := im.request
	if _, err := find.Open(im.Env.Python); err != nil {
		return err
	}
	config, err := r.treeConfig(im.Env.Python, progress, im.notice)
	if err != nil {
		return err
	}
	python, err := probe.Ask(ctx, im.Env.Python, r.Host.Environ, r.Host.ScanCache("interpreters"))
	im.PythonVersion = python.Version
	if err != nil || r.StaysHere {
		return err
	}
	roots := statAll(append([]string{python.Prefix}, python.Path...)...)
	repository, commit := r.commit(ctx)
	im.contents, err = r.scanContents(ctx, im.Env.Python, python, config)
	if err != nil {
		return err
	}
	im.scans = append(im.scans, scanned{roots, im.importable(), func(ctx context.Context) ([]*tree.Entry, error) {
		return r.rescanContents(ctx, im.Env.Python)
	}})
	im.Python = &Python{Version: python.Version, Arch: im.layout.Linker.Arch(), Glibc: im.layout.Linker.Glibc()}
	magic, _ := hex.DecodeString(python.Magic)
	im.bytecode = &bytecode.Maker{
		Python: python.Executable, Environ: probe.Environ(r.Host.Environ), Magic: string(magic), Tag: python.CacheTag,
		CacheDir: r.Host.ScanCache("bytecode").Path, Workers: r.Host.Threads(), Log: r.Host.Log,
	}
	if err := im.addLayers(ctx, config.Cache); err != nil {
		return err
	}
	if err := im.describeProject(ctx, repository, commit); err != nil {
		return err
	}
	r.save(config.Cache)
	if r.NodeGlibc == "" {
		return nil
	}
	return im.layout.Linker.RequireGlibc(r.NodeGlibc, im.layout.BroughtGlibc)
}

func (im *Image) notice(notice error) { im.Notices = append(im.Notices, notice) }

// scanContents lists the tree of the interpreter that was started as program.
func (r Request) scanContents(
	ctx context.Context, program string, python probe.Interpreter, config tree.Config,
) (c contents, err error) {
	data := map[string]string{}
	for _, d := range r.Data {
		data[disk.Resolved(d.Path)] = d.Alias
	}
	owner := cmp.Or(r.Job.Script, program)
	if r.Job.Interactive {
		owner = r.Host.Dir
	}
	codeCache := r.Host.ScanCache("files").Open("the code of "+owner, config.Workers)
	request := layout.Request{Python: python, Host: r.Host, Job: r.Job, Config: config, CodeCache: codeCache, Data: data}
	c.layout, err = layout.Plan(ctx, request)
	if err != nil {
		return c, err
	}
	defer r.save(codeCache)
	c.env, err = c.layout.Env.Finish(ctx)
	if err != nil || c.layout.Code == nil {
		return c, err
	}
	code, err := c.layout.Code.Finish(ctx)
	for _, e := range code {
		e.Name = assembly.CodeDir + "/" + e.Name
	}
	c.code = slices.Insert(code, 0, &tree.Entry{Name: assembly.CodeDir, Kind: tree.Dir})
	return c, err
}

// importable is the part of the tree that must hold still while it is packed. A project's other files, such as a
// job's output, come and go.
func (c contents) importable() []*tree.Entry {
	modules := slices.DeleteFunc(slices.Clone(c.code), func(e *tree.Entry) bool { return !bytecode.IsModule(e) })
	return slices.Concat(c.env, modules)
}

func (r Request) rescanContents(ctx context.Context, program string) ([]*tree.Entry, error) {
	config, err := r.treeConfig(program, unwatched{}, func(error) {})
	if err != nil {
		return nil, err
	}
	python, err := probe.Ask(ctx, program, r.Host.Environ, r.Host.ScanCache("interpreters"))
	if err != nil {
		return nil, err
	}
	again, err := r.scanContents(ctx, program, python, config)
	return again.importable(), err
}
