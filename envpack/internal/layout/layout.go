// Package layout decides where in an image each thing that an interpreter can import goes. Plan shows the steps.
package layout

import (
	"context"
	"path/filepath"

	"sparkship/envpack/fault"
	"sparkship/envpack/host"
	"sparkship/envpack/internal/activation"
	"sparkship/envpack/internal/probe"
	"sparkship/envpack/internal/project"
	"sparkship/envpack/internal/tree"
	"sparkship/internal/statcache"
)

// OwnDir holds sparkship's files in an archive.
const OwnDir = ".sparkship"

// Request is an interpreter and its circumstances.
type Request struct {
	Python probe.Interpreter
	Host   host.Host
	Job    project.Job
	Config tree.Config
	// CodeCache knows the user's own files, since many projects may share one environment.
	CodeCache *statcache.Cache
	// Data maps each directory that travels as data to its alias.
	Data map[string]string
}

// Layout is the content of an image's environment and code, before it is cut into layers.
type Layout struct {
	Installation
	ImportPath
	// Code is nil when there is none.
	Code *tree.Tree
	Native
	// Variables names the activation variables that travel.
	Variables []string
}

// Plan walks and hashes all that the interpreter can import.
func Plan(ctx context.Context, r Request) (*Layout, error) {
	env, code := tree.New(r.Config), tree.New(r.Config)
	code.Cache = r.CodeCache
	installation, err := findInstallation(env, r.Python)
	if err != nil {
		return nil, err
	}
	// First, since a program that an activation script starts may change the environment.
	activated, err := activate(ctx, installation, r.Host)
	if err != nil {
		return nil, err
	}
	if err := installation.add(ctx); err != nil {
		return nil, err
	}
	importPath, err := addImportPath(ctx, installation, code, r, activated.PythonPath)
	if err != nil {
		return nil, err
	}
	data, err := installation.addNodeData(ctx)
	if err != nil {
		return nil, err
	}
	if err := relocate(ctx, installation, code, importPath.siteNames); err != nil {
		return nil, err
	}
	libraryPath := append(filepath.SplitList(r.Host.Environ.Get("LD_LIBRARY_PATH")), activated.LibraryPath...)
	l := &Layout{Installation: installation, ImportPath: importPath}
	if !code.IsEmpty() {
		l.Code = code
	}
	if l.Native, err = installation.addNative(ctx, r, l.Own, l.Code, libraryPath); err != nil {
		return nil, err
	}
	l.Variables = installation.addHook(importPath, activated, data, r.Host.Framework)
	return l, nil
}

func activate(ctx context.Context, in Installation, h host.Host) (activation.Effect, error) {
	if in.Conda == "" {
		return activation.Effect{}, nil
	}
	effect, err := activation.Learn(ctx, in.Conda, h)
	for _, name := range effect.Withheld {
		in.Env.Notice(fault.New(fault.VariableWithheld, "left out the environment's variable `%s`, which looks like a credential", name))
	}
	return effect, err
}

func mapped(values []string, change func(string) string) []string {
	changed := make([]string, len(values))
	for i, value := range values {
		changed[i] = change(value)
	}
	return changed
}
