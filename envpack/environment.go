package envpack

import (
	"context"
	"encoding/hex"

	"sparkship/envpack/find"
	"sparkship/envpack/internal/bytecode"
	"sparkship/envpack/internal/layout"
	"sparkship/envpack/internal/probe"
	"sparkship/envpack/internal/tree"
)

// addEnvironment adds the archives that hold all that the interpreter can import.
func (im *Image) addEnvironment(ctx context.Context, progress Progress) error {
	r := im.request
	config, err := r.treeConfig(im.Env.Python, progress, func(notice error) { im.Notices = append(im.Notices, notice) })
	if err != nil {
		return err
	}
	if _, err := find.Open(im.Env.Python); err != nil {
		return err
	}
	python, err := probe.Ask(ctx, im.Env.Python, r.Host.Environ, r.Host.ScanCache("interpreters"))
	if err != nil || r.StaysHere {
		return err
	}
	if im.layout, err = layout.Plan(ctx, layout.Request{Python: python, Host: r.Host, Script: r.Script, Config: config}); err != nil {
		return err
	}
	for _, part := range []struct {
		kind  Kind
		alias string
		tree  *tree.Tree
	}{{Environment, EnvAlias, im.layout.Env}, {Code, CodeAlias, im.layout.Code}} {
		if part.tree == nil {
			continue
		}
		entries, err := part.tree.Finish(ctx)
		if err != nil {
			return err
		}
		im.Archives = append(im.Archives, im.pythonArchive(part.kind, part.alias, entries, func(again *Image) *Archive { return again.Archive(part.kind) }))
	}
	r.save(config.Cache)
	im.Python = &Python{Version: python.Version, Arch: im.layout.Linker.Arch(), Glibc: im.layout.Linker.Glibc()}
	if r.NodeGlibc == "" {
		return nil
	}
	return im.layout.Linker.RequireGlibc(r.NodeGlibc)
}

// pythonArchive takes the function that picks the same archive from a later scan.
func (im *Image) pythonArchive(kind Kind, alias string, entries []*tree.Entry, pick func(*Image) *Archive) *Archive {
	h, python := im.request.Host, im.layout.Python
	a := newArchive(kind, alias, entries, h.Threads())
	a.rescan = func(ctx context.Context) ([]*tree.Entry, error) {
		again := &Image{request: im.request, Env: im.Env}
		if err := again.addEnvironment(ctx, unwatched{}); err != nil || pick(again) == nil {
			return nil, err
		}
		return pick(again).entries, nil
	}
	if kind == Environment {
		a.check = im.SelfCheck
	}
	magic, _ := hex.DecodeString(python.Magic)
	a.bytecode = &bytecode.Maker{
		Python: python.Executable, Environ: probe.Environ(h.Environ), Magic: string(magic), Tag: python.CacheTag,
		CacheDir: h.ScanCache("bytecode").Path, Workers: h.Threads(), Log: h.Log,
	}
	return a
}
