package envpack

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"sparkship/envpack/assembly"
	"sparkship/envpack/internal/adapt"
	"sparkship/envpack/internal/tree"
	"sparkship/internal/disk"
)

// stage assembles, in the directory container, the part of the image that a start touches.
func (im *Image) stage(ctx context.Context, container string) error {
	const alias = "layer"
	m := im.Manifest
	m.Layers, m.Files, m.Script = []assembly.Layer{{Alias: alias, Kind: Environment}}, nil, ""
	text, err := json.Marshal(m)
	if err != nil {
		return err
	}
	// A child forked meanwhile would hold a program open for writing, and so keep it from being run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	for dir, entries := range map[string][]*tree.Entry{
		alias:                  im.touchedByStart(),
		assembly.ManifestAlias: {textFile(assembly.ManifestFile, string(text))},
		EnvAlias:               {textFile("bin/python", "")},
	} {
		for _, e := range entries {
			if err := stageEntry(ctx, filepath.Join(container, dir, e.Name), e, e.Name == im.layout.Interpreter); err != nil {
				return err
			}
		}
	}
	return assembly.Assemble(ctx, container, nil)
}

func (im *Image) touchedByStart() (touched []*tree.Entry) {
	l := im.layout
	libraries, hook := path.Join(path.Dir(l.Interpreter), "../lib"), l.HookFiles()
	sites, tests := l.Stdlib+"/site-packages", l.Stdlib+"/test"
	for _, e := range im.env {
		switch dir := path.Dir(e.Name); {
		case disk.Within(l.Stdlib, e.Name) && !disk.Within(sites, e.Name) && !disk.Within(tests, e.Name),
			dir == libraries && strings.Contains(e.Name, ".so"), dir == path.Dir(l.Stdlib) && path.Ext(e.Name) == ".zip",
			e.Name == l.Interpreter, e.Name == "bin/python", e.Name == "pyvenv.cfg", e.Name == adapt.PlanFile, slices.Contains(hook, e.Name):
			touched = append(touched, e)
		}
	}
	return touched
}

// stageEntry links to a file that travels unchanged, which costs no space. The loader takes a library's $ORIGIN from
// the link, so it still counts as moved.
func stageEntry(ctx context.Context, at string, e *tree.Entry, realCopy bool) error {
	if err := os.MkdirAll(filepath.Dir(at), 0o700); err != nil {
		return err
	}
	switch {
	case e.Kind == tree.Dir:
		return nil
	case e.Kind == tree.Link:
		return os.Symlink(e.Target, at)
	case !realCopy && e.Edit == nil && e.Source.Path != "":
		return os.Symlink(e.Source.Path, at)
	}
	file, err := os.OpenFile(at, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o700)
	if err != nil {
		return err
	}
	err = e.Copy(ctx, func(piece []byte) error {
		_, err := file.Write(piece)
		return err
	})
	return errors.Join(err, file.Close())
}
