package steering

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"

	"github.com/pelletier/go-toml/v2"

	"sparkship/envpack/build/pipspec"
	"sparkship/envpack/build/pyproject"
	"sparkship/envpack/host"
	"sparkship/internal/disk"
)

const uvFile = "uv.toml"

// UV holds what uv's files say, with relative paths made absolute.
type UV struct {
	// Own is the project's part of All.
	Own, All pyproject.Table
	// Pinned means that uv must be handed File, since its own search could find another user's file.
	Pinned bool
}

// What only a pyproject.toml may say. uv reads that from the project, whatever file it is handed.
var projectOnly = []string{
	"workspace", "sources", "dev-dependencies", "default-groups", "dependency-groups", "managed", "package", "build-backend",
	"conflicts", "environments", "required-environments",
}

// loadUV follows uv: the project's file outranks the user's, and that the system's.
func loadUV(h host.Host, dir, named string) (uv UV, err error) {
	if file := h.Environ.Get("UV_CONFIG_FILE"); file != "" {
		uv.Own, err = readUV(disk.Absolute(h.Dir, file))
		return UV{Own: uv.Own, All: uv.Own, Pinned: true}, err
	}
	if pipspec.IsTrue(h.Environ.Get("UV_NO_CONFIG")) {
		return uv, nil
	}
	start := searchStart(dir, named)
	// uv's own search is safe if it ends before it comes to a directory in which anyone could leave a file.
	if uv.Pinned = dir == ""; !uv.Pinned {
		project, _ := pyproject.Load(start)
		uv.Pinned = project.PlantedAbove() != ""
	}
	for above := range disk.Upward(start) {
		uv.Pinned = uv.Pinned || uv.Own == nil && disk.IsWorldWritable(above)
		for _, name := range []string{uvFile, pyproject.FileName} {
			if path := filepath.Join(above, name); uv.Own == nil && disk.Found(path, named) {
				if uv.Own, err = readUV(path); err != nil && name == uvFile {
					return uv, err
				}
			}
		}
	}
	files := []string{filepath.Join(configHome(h.Environ), "uv", uvFile)}
	if !pipspec.IsTrue(h.Environ.Get("UV_NO_SYSTEM_CONFIG")) {
		for _, system := range append(filepath.SplitList(cmp.Or(h.Environ.Get("XDG_CONFIG_DIRS"), "/etc/xdg")), "/etc") {
			if path := filepath.Join(system, "uv", uvFile); len(files) == 1 && disk.Exists(path) {
				files = append(files, path)
			}
		}
	}
	uv.All = uv.Own
	for _, path := range slices.DeleteFunc(files, func(path string) bool { return !filepath.IsAbs(path) }) {
		weaker, err := readUV(path)
		if _, unreadable := errors.AsType[*fs.PathError](err); err != nil && !unreadable {
			return uv, err
		}
		uv.All = merge(uv.All, weaker)
	}
	return uv, nil
}

// searchStart is the root of the project or workspace around dir, or else dir.
func searchStart(dir, named string) string {
	for above := range disk.Upward(dir) {
		if disk.Found(filepath.Join(above, pyproject.FileName), named) {
			if project, _ := pyproject.Load(above); project.Has("project") || project.Has("tool", "uv", "workspace") {
				return project.Workspace().Dir
			}
			break
		}
	}
	return dir
}

// readUV returns nil for a pyproject.toml with nothing for uv.
func readUV(path string) (pyproject.Table, error) {
	table, err := pyproject.ReadTable(path)
	if filepath.Base(path) == pyproject.FileName {
		table, _ = table.Get("tool", "uv").(map[string]any)
		maps.DeleteFunc(table, func(name string, _ any) bool { return slices.Contains(projectOnly, name) })
	}
	eachPlace(table, func(place string) string {
		if local, ok := pipspec.LocalPath(place); ok {
			return disk.Resolved(disk.Absolute(filepath.Dir(path), local))
		}
		return place
	})
	return table, err
}

// eachPlace replaces every setting that may name a directory.
func eachPlace(table pyproject.Table, change func(string) string) {
	for _, section := range slices.Concat([]pyproject.Table{table}, table.Tables("pip"), table.Tables("index"), table.Tables("pip", "index")) {
		for _, name := range []string{"find-links", "index-url", "extra-index-url", "url", "cache-dir"} {
			if place, ok := section[name].(string); ok {
				section[name] = change(place)
			}
			list, _ := section[name].([]any)
			for i, item := range list {
				if place, ok := item.(string); ok {
					list[i] = change(place)
				}
			}
		}
	}
}

// merge joins lists and tables. Of two other values it takes the strong one.
func merge(strong, weak map[string]any) map[string]any {
	merged := map[string]any{}
	maps.Copy(merged, weak)
	for name, value := range strong {
		switch value := value.(type) {
		case []any:
			more, _ := weak[name].([]any)
			merged[name] = slices.Concat(value, more)
		case map[string]any:
			more, _ := weak[name].(map[string]any)
			merged[name] = merge(value, more)
		default:
			merged[name] = value
		}
	}
	return merged
}

func (u UV) key() []string { return tableKey(u.All, "pip") }

// File returns all the settings as one uv.toml.
func (u UV) File() (string, error) {
	all := merge(u.All, nil)
	seen := map[string]bool{}
	if indexes, ok := all["index"].([]any); ok { // one file may name an index only once, and have only one default
		all["index"] = slices.DeleteFunc(indexes, func(item any) bool {
			index, _ := item.(map[string]any)
			name, isDefault := pyproject.Table(index).String("name"), index["default"] == true
			repeated := seen[name] || isDefault && seen[" default"]
			seen[name], seen[" default"] = name != "", isDefault || seen[" default"]
			return repeated
		})
	}
	text, err := toml.Marshal(all)
	return string(text), err
}

// Places lists the indexes and folders of packages.
func (u UV) Places() (places []string) {
	eachPlace(merge(u.All, nil), func(place string) string {
		if place != u.All.String("cache-dir") {
			places = append(places, place)
		}
		return place
	})
	return places
}

// NamesIndex reports whether the project says what its default index is.
func (u UV) NamesIndex() (found bool) {
	u.Own.Walk(func(table pyproject.Table) { found = found || table.Has("index-url") || table.Get("default") == true })
	return found
}
