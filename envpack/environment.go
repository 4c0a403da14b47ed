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

// addEnvironment adds the layers that hold all that the interpreter can import.
func (im *Image) addEnvironment(ctx context.Context, progress Progress) error {
	r := im.request
	if _, err := find.Open(im.Env.Python); err != nil {
		return err
	}
	config, err := r.treeConfig(im.Env.Python, progress, func(notice error) { im.Notices = append(im.Notices, notice) })
	if err != nil {
		return err
	}
	python, err := probe.Ask(ctx, im.Env.Python, r.Host.Environ, r.Host.ScanCache("interpreters"))
	if err != nil || r.StaysHere {
		return err
	}
	roots := statAll(append([]string{python.Prefix}, python.Path...)...)
	if err := im.scanTree(ctx, python, config); err != nil {
		return err
	}
	im.scans = append(im.scans, scanned{roots, im.importable(), im.rescanTree})
	im.Python = &Python{Version: python.Version, Arch: im.layout.Linker.Arch(), Glibc: im.layout.Linker.Glibc()}
	magic, _ := hex.DecodeString(python.Magic)
	im.bytecode = &bytecode.Maker{
		Python: python.Executable, Environ: probe.Environ(r.Host.Environ), Magic: string(magic), Tag: python.CacheTag,
		CacheDir: r.Host.ScanCache("bytecode").Path, Workers: r.Host.Threads(), Log: r.Host.Log,
	}
	if err := im.addLayers(ctx, config.Cache); err != nil {
		return err
	}
	im.describeProject(ctx)
	r.save(config.Cache)
	if r.NodeGlibc == "" {
		return nil
	}
	return im.layout.Linker.RequireGlibc(r.NodeGlibc, im.layout.BroughtGlibc)
}

// scanTree lists the image's tree.
func (im *Image) scanTree(ctx context.Context, python probe.Interpreter, config tree.Config) (err error) {
	r := im.request
	data := map[string]string{}
	for _, d := range r.Data {
		data[disk.Resolved(d.Path)] = d.Alias
	}
	owner := cmp.Or(r.Job.Script, im.Env.Python)
	if r.Job.Interactive {
		owner = r.Host.Dir
	}
	codeCache := r.Host.ScanCache("files").Open("the code of "+owner, config.Workers)
	defer func() {
		if err == nil {
			r.save(codeCache)
		}
	}()
	if im.layout, err = layout.Plan(ctx, layout.Request{Python: python, Host: r.Host, Job: r.Job, Config: config, CodeCache: codeCache, Data: data}); err != nil {
		return err
	}
	if im.env, err = im.layout.Env.Finish(ctx); err != nil || im.layout.Code == nil {
		return err
	}
	code, err := im.layout.Code.Finish(ctx)
	for _, e := range code {
		e.Name = assembly.CodeDir + "/" + e.Name
	}
	im.code = slices.Insert(code, 0, &tree.Entry{Name: assembly.CodeDir, Kind: tree.Dir})
	return err
}

// importable is the part of the tree that must hold still while it is packed. A project's other files, such as a
// job's output, come and go.
func (im *Image) importable() []*tree.Entry {
	return append(slices.Clip(im.env), slices.DeleteFunc(slices.Clone(im.code), func(e *tree.Entry) bool { return !bytecode.IsModule(e) })...)
}

func (im *Image) rescanTree(ctx context.Context) ([]*tree.Entry, error) {
	r, again := im.request, &Image{request: im.request, Env: im.Env}
	config, err := r.treeConfig(im.Env.Python, unwatched{}, func(error) {})
	if err != nil {
		return nil, err
	}
	python, err := probe.Ask(ctx, im.Env.Python, r.Host.Environ, r.Host.ScanCache("interpreters"))
	if err == nil {
		err = again.scanTree(ctx, python, config)
	}
	return again.importable(), err
}
