// Package layout decides where in the two archives each thing that an interpreter can import goes.
package layout

import (
	"context"
	"path"
	"path/filepath"
	"slices"

	"sparkship/envpack/internal/activation"
	"sparkship/envpack/internal/environ"
	"sparkship/envpack/internal/gitignore"
	"sparkship/envpack/internal/native"
	"sparkship/envpack/internal/probe"
	"sparkship/envpack/internal/tree"
)

// OwnDir holds sparkship's files in an archive.
const OwnDir = ".sparkship"

// Request is an interpreter and its circumstances.
type Request struct {
	Python  probe.Interpreter
	Environ []string
	Script  Script
	// CacheDir keeps what activation scripts do, and how the job's modules change sys.path.
	CacheDir string
	Config   tree.Config
}

// Layout is the content of the two archives.
type Layout struct {
	// Code is nil when there is none.
	Env, Code *tree.Tree
	Linker    *native.Linker
	// Interpreter and Stdlib are names in Env.
	Interpreter, Stdlib string
	// Conda is the conda environment that travels whole, if any, and CondaName is its directory in Env.
	Conda, CondaName string
	// ShippedPaths are the PYTHONPATH entries that travel.
	ShippedPaths []string
	// ScriptFirst and ScriptLast are the directories in Code that this job has before and after the rest of sys.path.
	// The job's variable tells the hook of them, so that all jobs share one environment archive.
	ScriptFirst, ScriptLast []string
	// Variables names the activation variables that travel.
	Variables []string
}

type planner struct {
	Request
	Layout
	// All these have their links resolved.
	prefix, base string
	sites        []string

	activation activation.Effect
	startup    startup
	// placed maps an import root on this host to its places on a node.
	placed    map[string][]string
	siteNames []string // in Env
	slots     map[string]int
	ownsCode  bool
	git       gitignore.Rules
}

// Plan walks and hashes all that the interpreter can import.
func Plan(ctx context.Context, request Request) (*Layout, error) {
	p := &planner{Request: request, placed: map[string][]string{}, slots: map[string]int{}}
	p.Env, p.Code = tree.New(p.Config), tree.New(p.Config)
	p.prefix, p.base = resolved(p.Python.Prefix), resolved(p.Python.BasePrefix)
	sites := mapped(p.Python.Sites, resolved)
	for _, dir := range mapped(p.Python.Path, resolved) {
		if slices.Contains(sites, dir) && !slices.Contains(p.sites, dir) {
			p.sites = append(p.sites, dir)
		}
	}
	for _, step := range []func(context.Context) error{
		p.addInstallation, p.addSites, p.activate, p.addImportPath, p.addScriptModules, p.addNamedFiles,
		p.addNodeData, p.relocate, p.link,
	} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	return &p.Layout, nil
}

func (p *planner) activate(ctx context.Context) (err error) {
	if p.Conda == "" {
		return nil
	}
	p.activation, err = activation.Learn(ctx, p.Conda, path.Join(p.CacheDir, "activation"))
	for _, name := range p.activation.Withheld {
		p.Config.Notice("left out the environment's variable `%s`, which looks like a credential; pass it with `--ship-setenv` if the job needs it", name)
	}
	return err
}

func (p *planner) link(ctx context.Context) (err error) {
	libraryPath := append(filepath.SplitList(environ.Get(p.Environ, "LD_LIBRARY_PATH")), p.activation.LibraryPath...)
	if p.Linker, err = native.NewLinker(ctx, p.Env, p.Interpreter, libraryPath); err != nil {
		return err
	}
	if err := p.Linker.CompleteEnv(ctx); err != nil {
		return err
	}
	if p.Conda != "" {
		// conda wrote the prefix as it was typed, perhaps through a link.
		for _, prefix := range slices.Compact([]string{p.Conda, p.Python.BasePrefix}) {
			if err := p.Linker.MovePrefix(ctx, prefix); err != nil {
				return err
			}
		}
	}
	p.addHook()
	if !p.ownsCode {
		p.Code = nil
		return nil
	}
	p.Code.PutText(path.Join(OwnDir, "format"), format)
	return p.Linker.CompleteCode(ctx, p.Code)
}

// resolved follows the links in a path that exists, and leaves any other as it is.
func resolved(dir string) string {
	if target, err := filepath.EvalSymlinks(dir); err == nil {
		return target
	}
	return dir
}

func mapped(values []string, change func(string) string) []string {
	changed := make([]string, len(values))
	for i, value := range values {
		changed[i] = change(value)
	}
	return changed
}
