package build

import (
	"path/filepath"
	"slices"
	"strings"

	"sparkship/envpack/build/pipspec"
	"sparkship/envpack/build/pyproject"
	"sparkship/envpack/build/tool"
	"sparkship/internal/disk"
	"sparkship/internal/hint"
	"sparkship/internal/redact"
)

// Describe names a source for messages, listings and the store. It is made only of parts that hold no credential.
func Describe(s Source) string {
	var parts []string
	if s.Env != nil {
		parts = append(parts, s.Env.Prefix)
	} else if s.Path != "" {
		path, extras := splitExtras(s.Path)
		parts = append(parts, path+bracketed(extras))
	}
	if len(s.Pip) > 0 {
		parts = append(parts, strings.TrimSpace("pip "+pipspec.Describe(s.pipArguments())))
	}
	return strings.Join(parts, " + ")
}

// pipArguments drops a leading `pip install`: nobody means the package of that name.
func (s Source) pipArguments() []string {
	if i := slices.Index(s.Pip, "install"); i == 0 || i == 1 && strings.HasPrefix(s.Pip[0], "pip") {
		return s.Pip[i+1:]
	}
	return s.Pip
}

// blameByteOrderMark names a cause that nobody can see: we read a manifest in dir that has the mark, but some tools do not.
func blameByteOrderMark(err error, dir string) error {
	for _, path := range []string{filepath.Join(dir, "pixi.toml"), filepath.Join(dir, pyproject.FileName)} {
		if dir != "" && hint.Of(err) == "" && tool.Said(err, filepath.Base(path)) && disk.Head(path, 3) == "\ufeff" {
			return hint.With(err, "`"+path+"` starts with a byte-order mark: save it as plain UTF-8")
		}
	}
	return err
}

// A redactedError hides what an error quotes of the user's input.
type redactedError struct {
	error
	text string
}

func (e redactedError) Error() string { return e.text }
func (e redactedError) Unwrap() error { return e.error }

// redactor knows the credentials that the request itself holds.
func (r Request) redactor() *redact.Redactor {
	redactor := new(redact.Redactor)
	redactor.LearnWords(r.Host.Environ...)
	redactor.LearnWords(r.Pip...)
	return redactor
}
