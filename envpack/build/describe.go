package build

import (
	"path/filepath"
	"slices"
	"strings"

	"sparkship/envpack/build/pipspec"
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

// blameByteOrderMark names a cause that nobody can see: we read a manifest or a lock in dir that has the mark, but some
// tools do not. They then name the file, its first byte or its encoding.
func blameByteOrderMark(err error, dir string) error {
	if dir == "" || hint.Of(err) != "" {
		return err
	}
	for _, path := range slices.Concat(disk.Glob(dir, "*.toml"), disk.Glob(dir, "*.lock"), disk.Glob(dir, "Pipfile")) {
		head := disk.Head(path, 3)
		marked := head == "\ufeff" || strings.HasPrefix(head, "\xff\xfe") || strings.HasPrefix(head, "\xfe\xff")
		if marked && tool.Said(err, filepath.Base(path), "line 1, column 1)", "in position 0") {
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
