package build

import (
	"context"
	"path/filepath"
	"strings"

	"sparkship/envpack/build/inputs"
	"sparkship/envpack/build/install"
	"sparkship/envpack/build/python"
	"sparkship/envpack/internal/marks"
	"sparkship/internal/disk"
)

// choice is how a build's interpreter is chosen. The key holds the request and not its answer, which takes
// a Python to find and depends on PATH; the build watches the interpreter that it got.
type choice struct {
	dir  string
	wish python.Need
	// optional lets the wish yield to a source's own needs.
	optional bool
}

// chooseFor chooses for the file source, which is "" for none.
func (b builder) chooseFor(source string) choice {
	dir, _ := filepath.Split(source)
	if b.Python == "" {
		return choice{dir: dir, wish: pinnedVersion(source)}
	}
	wish := python.Need{Specifier: strings.TrimSpace(b.Python), From: "the requested Python"}
	if strings.Contains(b.Python, "/") {
		wish.Specifier = disk.Absolute(b.Host.Dir, b.Python)
	}
	return choice{dir: dir, wish: wish}
}

// pinnedVersion reads the nearest .python-version, up to the top of the repository.
func pinnedVersion(source string) python.Need {
	for dir := range disk.Upward(filepath.Dir(source)) {
		path := filepath.Join(dir, ".python-version")
		var text string
		if disk.Found(path, source) {
			text, _ = inputs.ReadText(path)
		}
		for line := range strings.Lines(text) {
			if words := strings.Fields(line); len(words) > 0 && !strings.HasPrefix(words[0], "#") {
				return python.Need{Specifier: words[0], From: "`" + path + "`"}
			}
		}
		if marks.IsRepository(dir) && !disk.IsWorldWritable(dir) {
			break
		}
	}
	return python.Need{}
}

func (c choice) key() string { return "python " + c.wish.Specifier }

// createVenv makes the job's venv on an interpreter that meets needs.
func (c choice) createVenv(ctx context.Context, job *install.Job, needs ...python.Need) error {
	finder := job.Finder(c.dir)
	base, err := finder.Find(ctx, c.wish, needs...)
	if err != nil && c.optional {
		base, err = finder.Find(ctx, python.Need{}, needs...)
	}
	if err != nil {
		return err
	}
	if filepath.IsAbs(c.wish.Specifier) { // it may be a link that is later turned to another
		if err := job.Watch(ctx, inputs.Program, c.wish.Specifier); err != nil {
			return err
		}
	}
	return job.CreateVenv(ctx, base)
}

func requiresPython(specifier, file string) python.Need {
	return python.Need{Specifier: specifier, From: "required by `" + file + "`"}
}
