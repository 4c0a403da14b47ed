package layout

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"sparkship/envpack/fault"
	"sparkship/envpack/internal/tree"
	"sparkship/internal/disk"
	"sparkship/internal/redact"
)

// addOwn adds one of the importables of root, under name in the code archive.
func (g *guesser) addOwn(ctx context.Context, root, part, name string) error {
	source := path.Join(root, part)
	ignored := g.ignoredData(root, source)
	return g.Code.Adopt(ctx, tree.Mount{Source: source, Name: path.Join(name, part), Own: true, Skip: func(dir, base string) bool {
		return ignored[path.Join(source, dir, base)]
	}})
}

// ignoredData finds the data that git ignores in directories with no `__init__.py`. One module makes such a directory
// importable, but it may as well be `deploy`, with a script among the keys. A regular package keeps its generated data.
func (g *guesser) ignoredData(root, top string) map[string]bool {
	if path.Ext(top) != "" { // a module, or metadata
		return nil
	}
	ignored := map[string]bool{}
	_ = filepath.WalkDir(top+"/", func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil: // The scan reports it.
		case entry.IsDir():
			if file = path.Clean(file); slices.Contains([]string{".git", "__pycache__"}, entry.Name()) ||
				disk.Exists(path.Join(file, "__init__.py")) || disk.Exists(path.Join(file, "pyvenv.cfg")) {
				return fs.SkipDir
			}
		// Where the whole root is ignored, as a build directory is, that says nothing of its files.
		case !isModule(entry.Name()) && g.git.Ignore(file, false) && !g.git.Ignore(root, true):
			ignored[file] = true
		}
		return nil
	})
	if len(ignored) > 0 {
		g.Code.Notice(fmt.Errorf("left out the data that git ignores in `%s`, such as `%s`; add an `__init__.py` if the job needs it",
			top, path.Base(slices.Min(slices.Collect(maps.Keys(ignored))))))
	}
	return ignored
}

// dropPrivate takes credentials out of the user's code, also from inside a package.
func (g *guesser) dropPrivate(ctx context.Context, e *tree.Entry) error {
	if !redact.IsNamedLikeSecret(path.Base(e.Name)) || !g.git.Ignore(e.Source.Path, false) {
		return g.dropPrivateKey(ctx, e)
	}
	g.Code.Remove(e.Name)
	g.Code.Notice(fault.New(fault.SecretLeft, "left out `%s`, which git ignores and which looks like credentials", e.Source.Path))
	return nil
}

// A PEM key, also inside a JSON string, as in a cloud's service account file.
var privateKey = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:\\[rn]|\s|[A-Z][\w-]+: .*)+[A-Za-z0-9+/]{40}`)
})

// dropPrivateKey takes a key out of the user's code, whatever its file is called.
func (g *guesser) dropPrivateKey(ctx context.Context, e *tree.Entry) error {
	const largestKeyFile = 64 << 10
	if isModule(path.Base(e.Name)) || e.Source.Stat.Size > largestKeyFile {
		return nil
	}
	found, err := g.Code.Cache.Note(ctx, &e.Source, "private key", func(source *io.SectionReader) (string, error) {
		content, err := io.ReadAll(source)
		if extension := strings.ToLower(path.Ext(e.Name)); extension == ".p12" || extension == ".pfx" || privateKey().Match(content) {
			return "yes", err
		}
		return "", err
	})
	if found != "" {
		g.Code.Remove(e.Name)
		g.Code.Notice(fault.New(fault.SecretLeft, "left out `%s`, which holds a private key", e.Source.Path))
	}
	return err
}
