// Package pyproject reads what Python projects and scripts declare about themselves.
package pyproject

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"sparkship/envpack/build/inputs"
	"sparkship/envpack/build/pipspec"
	"sparkship/internal/disk"
	"sparkship/internal/hint"
)

// FileName is the file that declares a project.
const FileName = "pyproject.toml"

// Table is a TOML table. Its methods take a path of keys, and give the zero value for what is missing.
type Table map[string]any

// Get returns a value of any type.
func (t Table) Get(keys ...string) any {
	var value any = map[string]any(t)
	for _, key := range keys {
		table, _ := value.(map[string]any)
		value = table[key]
	}
	return value
}

// Has reports whether there is a value.
func (t Table) Has(keys ...string) bool { return t.Get(keys...) != nil }

// String returns a string.
func (t Table) String(keys ...string) string {
	text, _ := t.Get(keys...).(string)
	return text
}

// Strings returns the strings in an array.
func (t Table) Strings(keys ...string) []string { return itemsOf[string](t.Get(keys...)) }

// Tables returns a table, or the tables in an array.
func (t Table) Tables(keys ...string) []Table {
	var tables []Table
	for _, table := range itemsOf[map[string]any](t.Get(keys...)) {
		tables = append(tables, table)
	}
	return tables
}

func itemsOf[T any](value any) []T {
	list, isList := value.([]any)
	if !isList {
		list = []any{value}
	}
	var items []T
	for _, value := range list {
		if item, ok := value.(T); ok {
			items = append(items, item)
		}
	}
	return items
}

// Walk calls visit for this table and for every table within it.
func (t Table) Walk(visit func(Table)) {
	visit(t)
	for key := range t {
		for _, inner := range t.Tables(key) {
			inner.Walk(visit)
		}
	}
}

// ReadTable reads a TOML file.
func ReadTable(path string) (Table, error) {
	text, err := inputs.ReadText(path)
	if err != nil {
		return nil, err
	}
	return Parse(text, "`"+path+"`")
}

// Parse reads TOML text. what names it in an error.
func Parse(text, what string) (Table, error) {
	table := map[string]any{}
	err := toml.Unmarshal([]byte(text), &table)
	if err == nil {
		return table, nil
	}
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := syntax.Position()
		what = fmt.Sprintf("line %d of %s", line, what)
	}
	return nil, hint.Errorf(inputs.SyntaxHint(text, "correct it, and save the file as UTF-8"),
		"%s is not valid TOML: %s", what, strings.TrimPrefix(err.Error(), "toml: "))
}

// Project is a source directory.
type Project struct {
	Dir string
	// Table is pyproject.toml, which may be missing.
	Table
	// Setup is the text of setup.py and setup.cfg.
	Setup string
}

// Load reads the project in dir.
func Load(dir string) (Project, error) {
	table, err := ReadTable(filepath.Join(dir, FileName))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Project{}, err
	}
	script, _ := inputs.ReadText(filepath.Join(dir, "setup.py")) // if it cannot be read, the installer says so
	config, _ := inputs.ReadText(filepath.Join(dir, "setup.cfg"))
	return Project{Dir: dir, Table: table, Setup: script + "\n" + config}, nil
}

// File returns the path of one of the project's files.
func (p Project) File(name string) string { return filepath.Join(p.Dir, name) }

// Holds reports whether the project has a file.
func (p Project) Holds(name string) bool { return disk.Exists(p.File(name)) }

// Declared reports whether there is a project at all: a pyproject.toml may only configure linters.
func (p Project) Declared() bool {
	return p.Has("project") || p.Has("tool", "poetry") || p.Has("tool", "uv", "workspace") || p.Has("tool", "pixi") ||
		p.Has("build-system") || p.Holds("setup.py")
}

// Name is the declared name, or "".
func (p Project) Name() string {
	return cmp.Or(p.String("project", "name"), p.String("tool", "poetry", "name"))
}

// RequiresPython is the declared range of interpreters, or "".
func (p Project) RequiresPython() string {
	return cmp.Or(p.String("project", "requires-python"), p.String("tool", "poetry", "dependencies", "python"))
}

// IsPackage reports whether the project is meant to be built, rather than being an application with dependencies.
func (p Project) IsPackage() bool {
	for _, setting := range []any{p.Get("tool", "uv", "package"), p.Get("tool", "poetry", "package-mode"), p.Get("tool", "pdm", "distribution")} {
		if isPackage, set := setting.(bool); set {
			return isPackage
		}
	}
	if (p.Backend() == "poetry" || p.Has("tool", "poetry") && !p.Has("build-system")) && !p.hasCodeForPoetry() {
		return false
	}
	return p.Has("build-system") || p.Has("tool", "setuptools") || p.Has("tool", "poetry") || p.Holds("setup.py") ||
		slices.Contains(p.Strings("project", "dynamic"), "dependencies")
}

// hasCodeForPoetry is false for what `poetry init` makes of a directory of scripts, which Poetry cannot build.
func (p Project) hasCodeForPoetry() bool {
	module := strings.ReplaceAll(pipspec.Normalize(p.Name()), "-", "_")
	return p.Has("tool", "poetry", "packages") || p.Has("tool", "poetry", "build") || p.Holds("setup.py") ||
		slices.ContainsFunc([]string{module, module + ".py", "src/" + module, "src/" + module + ".py"}, p.Holds)
}

// DeclaresDependencies reports whether the project says what it needs, even if that is nothing.
func (p Project) DeclaresDependencies() bool {
	return p.Has("project", "dependencies") || p.Has("tool", "poetry", "dependencies") ||
		slices.Contains(p.Strings("project", "dynamic"), "dependencies") || strings.Contains(p.Setup, "install_requires")
}

// UsesPoetry reports whether only Poetry can find the project's dependencies.
func (p Project) UsesPoetry() bool {
	return p.Has("tool", "poetry", "source") || p.Has("tool", "poetry", "dependencies") &&
		(!p.IsPackage() || !p.Has("build-system") || len(p.LocalDependencies()) > 0)
}

// UsesPDM reports whether only PDM can find the project's dependencies.
func (p Project) UsesPDM() bool {
	return p.Has("tool", "pdm", "source") || p.Has("tool", "pdm", "resolution")
}

// Extras lists the extras that the project declares. known is false if only building it can tell.
func (p Project) Extras() (names []string, known bool) {
	for _, table := range append(p.Tables("project", "optional-dependencies"), p.Tables("tool", "poetry", "extras")...) {
		names = slices.AppendSeq(names, maps.Keys(table))
	}
	return names, len(names) > 0 || p.Has("project") && !slices.Contains(p.Strings("project", "dynamic"), "optional-dependencies")
}

// Dependencies lists what the project's `[project]` table asks for with extras, which may name each other.
func (p Project) Dependencies(extras []string) []string {
	dependencies, pending := p.Strings("project", "dependencies"), slices.Clone(extras)
	optional, _ := p.Get("project", "optional-dependencies").(map[string]any)
	for i := 0; i < len(pending); i++ {
		for name, list := range optional {
			if pipspec.Normalize(name) != pipspec.Normalize(pending[i]) || slices.Contains(pending[:i], pending[i]) {
				continue
			}
			for _, dependency := range itemsOf[string](list) {
				if required := pipspec.Parse(dependency); required.Name == pipspec.Normalize(p.Name()) {
					pending = append(pending, strings.FieldsFunc(required.Extras, func(r rune) bool { return strings.ContainsRune("[], ", r) })...)
				} else {
					dependencies = append(dependencies, dependency)
				}
			}
		}
	}
	return dependencies
}

// UsesUV reports whether only uv can find the project's dependencies.
func (p Project) UsesUV() bool { return p.Has("tool", "uv", "sources") || p.Has("tool", "uv", "index") }
