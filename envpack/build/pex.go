package build

import (
	"archive/zip"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sparkship/envpack/build/inputs"
	"sparkship/envpack/build/install"
	"sparkship/envpack/build/python"
	"sparkship/envpack/build/tool"
	"sparkship/internal/disk"
	"sparkship/internal/hint"
	"sparkship/internal/lazy"
)

const pexInfoFile = "PEX-INFO"

// What pex adds to the code that it carries.
var pexOwn = []string{
	pexInfoFile, "PEX-LAYOUT", ".bootstrap", ".deps", ".prefix", ".layout.json", ".pex-info", "__main__.py", "__pex__", "__pycache__",
	"pex-ns-pkgs", "pex-ns-pkgs.pth", "PEX_EXTRA_SYS_PATH.pth", "PEX_EXTRA_SYS_PATH.py",
}

type pexInfo struct {
	Constraints   []string          `json:"interpreter_constraints"`
	Distributions map[string]any    `json:"distributions"`
	Others        []string          `json:"pex_paths"`
	Variables     map[string]string `json:"inject_env"`
}

func isPex(path string) bool {
	_, err := readPexInfo(path)
	return err == nil
}

// readPexInfo reads a pex that is a zip or a directory.
func readPexInfo(path string) (info pexInfo, err error) {
	files := os.DirFS(path)
	if stat, err := os.Stat(path); err == nil && !stat.IsDir() {
		archive, err := zip.OpenReader(path)
		if err != nil {
			return info, err
		}
		defer func() { _ = archive.Close() }()
		files = archive
	}
	data, err := fs.ReadFile(files, pexInfoFile)
	if err != nil {
		return info, err
	}
	return info, json.Unmarshal(data, &info)
}

// fromPex turns a pex into a venv. The pex itself picks the wheels that suit the interpreter, so no pex program is needed.
func (b builder) fromPex(ctx context.Context, path string) (recipe, error) {
	digest, err := b.cache.Inputs.Digest(ctx, inputs.Installed, path)
	if err != nil {
		return recipe{}, fmt.Errorf("cannot read the pex: %w", err)
	}
	interpreter := b.chooseFor("")
	return recipe{key: []string{"pex", digest, interpreter.key()}, unpacked: true, make: func(ctx context.Context, job *install.Job) error {
		info, err := readPexInfo(path)
		if err != nil {
			return hint.Errorf("copy or build it again", "it is not a whole pex: %w", err)
		}
		if b.Python == "" {
			interpreter.wish, interpreter.optional = python.Need{Specifier: versionInShebang(path)}, true
		}
		if err := errors.Join(job.Watch(ctx, inputs.Installed, info.Others...), interpreter.createVenv(ctx, job, info.needs(path)...)); err != nil {
			return err
		}
		if err := cmp.Or(injectVariables(job, info.Variables), installPex(ctx, job, path)); err != nil {
			return err
		}
		return stillHas(ctx, b.cache, inputs.Input{Kind: inputs.Installed, Path: path, Digest: digest})
	}}, nil
}

var (
	pexShebang   = lazy.Regexp(`^#![^\n]*python(3\.\d+)`)
	versionedABI = lazy.Regexp(`-cp3(\d+)-cp3\d+[a-z]*-[^-]*linux`)
)

// versionInShebang is the version that the pex was resolved for, or "".
func versionInShebang(path string) string {
	head := cmp.Or(disk.Head(path, headSize), disk.Head(filepath.Join(path, "__main__.py"), headSize))
	if parts := pexShebang().FindStringSubmatch(head); parts != nil {
		return parts[1]
	}
	return ""
}

func (p pexInfo) needs(path string) []python.Need {
	var constraints []string
	for _, constraint := range p.Constraints {
		if at := strings.IndexAny(constraint, "<>=!~"); at >= 0 {
			constraints = append(constraints, constraint[at:])
		}
	}
	built := map[string]bool{}
	for wheel := range p.Distributions {
		if parts := versionedABI().FindStringSubmatch(wheel); parts != nil {
			built["3."+parts[1]] = true
		}
	}
	return []python.Need{
		requiresPython(strings.Join(constraints, " || "), path),
		{Specifier: strings.Join(slices.Sorted(maps.Keys(built)), " || "), From: "the wheels in `" + path + "`"},
	}
}

// injectVariables has every Python of the environment start with the pex's variables, which yield to those already set.
func injectVariables(job *install.Job, variables map[string]string) error {
	var lines strings.Builder
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		fmt.Fprintf(&lines, "import os; os.environ.setdefault(%+q, %+q)\n", name, variables[name])
	}
	if lines.Len() == 0 {
		return nil
	}
	return os.WriteFile(filepath.Join(job.Interpreter.SitePackages, "sparkship_pex_variables.pth"), []byte(lines.String()), 0o644)
}

// unzipIfLarge returns a pex that Python can run. Before 3.13 it cannot import from a ZIP64 archive, but a pex runs as a directory too.
func unzipIfLarge(path, dir string) (string, error) {
	archive, err := zip.OpenReader(path)
	if err != nil {
		return path, nil // it is a directory already
	}
	defer func() { _ = archive.Close() }()
	if info, err := os.Stat(path); err != nil || len(archive.File) < 1<<16-1 && info.Size() < 1<<31 {
		return path, err
	}
	return dir, os.CopyFS(dir, archive)
}

func installPex(ctx context.Context, job *install.Job, path string) error {
	name, root := filepath.Base(path), filepath.Join(job.Scratch, "pex")
	path, err := unzipIfLarge(path, filepath.Join(job.Scratch, "unzipped"))
	if err != nil {
		return fmt.Errorf("unpacking the pex: %w", err)
	}
	answer, err := job.Runner.Ask(ctx, tool.Command{
		Name: name, Dir: job.Scratch, Limit: time.Hour,
		Args: []string{job.Python(), path, "-c", "import json, os, sys; print('\\n' + json.dumps([os.path.realpath(p) for p in sys.path if p]))"},
		Environ: job.Environ.With("PEX_ROOT", root).With("PEX_INTERPRETER", "1").With("PEX_INHERIT_PATH", "false").
			With("PEX_IGNORE_RCFILES", "1").With("PEX_PYTHON_PATH", job.Interpreter.Base),
	})
	var entries []string
	if err == nil {
		err = json.Unmarshal(answer, &entries)
	}
	if err != nil {
		return err
	}
	root, rootErr := filepath.EvalSymlinks(root)
	path, pathErr := filepath.EvalSymlinks(path)
	if err := errors.Join(rootErr, pathErr); err != nil {
		return err
	}
	for _, entry := range entries {
		name := filepath.Base(entry)
		if !strings.HasPrefix(entry, root+"/") && !strings.HasPrefix(entry+"/", path+"/") || slices.Contains(pexOwn, name) ||
			strings.HasPrefix(name, job.Supplied()+"-") || strings.Contains(entry, "/bootstraps/") {
			continue
		}
		if err := copyPexEntry(ctx, job, entry); err != nil {
			return fmt.Errorf("copying from the pex: %w", err)
		}
	}
	return errors.Join(job.ClaimLooseCode(), job.RetargetScripts())
}

// copyPexEntry takes an entry of the pex's sys.path: an installed wheel, the pex's own code, or a venv's site-packages.
func copyPexEntry(ctx context.Context, job *install.Job, entry string) error {
	if info, err := os.Stat(entry); err != nil || !info.IsDir() {
		return nil
	}
	// Scripts and data lie in `.prefix`; before pex 2.1.57, scripts lay in `bin`.
	beside, into := filepath.Join(entry, ".prefix"), job.Dir
	skipped := pexOwn
	switch {
	case filepath.Base(entry) == "site-packages":
		beside, into = filepath.Join(entry, "..", "..", "..", "bin"), filepath.Join(job.Dir, "bin")
	case strings.HasSuffix(entry, ".whl") && !disk.Exists(filepath.Join(entry, ".layout.json")):
		beside, into, skipped = filepath.Join(entry, "bin"), filepath.Join(job.Dir, "bin"), append(slices.Clone(pexOwn), "bin")
	}
	return errors.Join(install.CopyTree(ctx, beside, into, nil),
		install.CopyTree(ctx, entry, job.Interpreter.SitePackages, func(name string) bool { return slices.Contains(skipped, name) }))
}
