package install

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sparkship/envpack/build/inputs"
	"sparkship/envpack/build/pipspec"
	"sparkship/envpack/build/pyproject"
	"sparkship/internal/disk"
)

// ourName is the installer of the distributions that this package writes itself.
const ourName = "sparkship"

// distribution is an installed package. URL is set if it did not come from an index, and Path if it came from this host.
// Given is Path with its links, as the installer had it.
type distribution struct {
	Dir, Name, Version, Installer, URL, Path, Given string
	Editable                                        bool
	// Written tells two installs of one version apart.
	Written int64
}

type directURL struct {
	URL          string `json:"url"`
	Subdirectory string `json:"subdirectory,omitempty"`
	VCS          any    `json:"vcs_info,omitempty"`
	Directory    struct {
		Editable bool `json:"editable"`
	} `json:"dir_info"`
}

func (j *Job) distributions() []distribution { return distributionsIn(j.Interpreter.SitePackages) }

func distributionsIn(sitePackages string) []distribution {
	var found []distribution
	for _, dir := range disk.Glob(sitePackages, "*.dist-info") {
		name, version, _ := strings.Cut(strings.TrimSuffix(filepath.Base(dir), ".dist-info"), "-")
		installer, _ := os.ReadFile(filepath.Join(dir, "INSTALLER"))
		installed := distribution{Dir: dir, Name: pipspec.Normalize(name), Version: version, Installer: strings.TrimSpace(string(installer))}
		if info, err := os.Stat(filepath.Join(dir, "RECORD")); err == nil {
			installed.Written = info.ModTime().UnixNano()
		}
		var origin directURL
		if data, err := os.ReadFile(filepath.Join(dir, "direct_url.json")); err == nil && json.Unmarshal(data, &origin) == nil {
			installed.URL, installed.Editable = origin.URL, origin.Directory.Editable
			if path, local := pipspec.LocalPath(origin.URL); local && origin.VCS == nil {
				installed.Given = filepath.Clean(path)
				if !pipspec.IsArchive(path) {
					installed.Given = filepath.Join(path, origin.Subdirectory)
				}
				installed.Path = pipspec.Settled(installed.Given)
			}
		}
		found = append(found, installed)
	}
	return found
}

// files lists the paths that the installer recorded.
func (d distribution) files() (paths []string) {
	record, _ := os.ReadFile(filepath.Join(d.Dir, "RECORD"))
	reader := csv.NewReader(bytes.NewReader(record))
	reader.FieldsPerRecord, reader.LazyQuotes = -1, true
	rows, _ := reader.ReadAll()
	for _, row := range rows {
		paths = append(paths, disk.Absolute(filepath.Dir(d.Dir), row[0]))
	}
	return paths
}

// holdsCopies is false for an editable install that has written only metadata, a pointer to its source, and entry points.
func (d distribution) holdsCopies() bool {
	entryPoints, _ := os.ReadFile(filepath.Join(d.Dir, "entry_points.txt"))
	return !d.Editable || slices.ContainsFunc(d.files(), func(path string) bool {
		name := filepath.Base(sourceOf(path))
		isPointer := filepath.Dir(sourceOf(path)) == filepath.Dir(d.Dir) && (strings.HasSuffix(name, ".pth") || strings.Contains(name, "editable"))
		isEntryPoint := filepath.Base(filepath.Dir(path)) == "bin" && strings.Contains(strings.ReplaceAll(string(entryPoints), " ", ""), "\n"+name+"=")
		return !disk.Within(d.Dir, path) && !isPointer && !isEntryPoint
	})
}

// requires lists what it needs of other packages and of Python.
func (d distribution) requires() []string { return d.headers("Requires-Dist", "Requires-Python") }

// headers returns the values of some fields of its metadata, sorted.
func (d distribution) headers(names ...string) (values []string) {
	metadata, _ := inputs.ReadText(filepath.Join(d.Dir, "METADATA"))
	headers, _, _ := strings.Cut(metadata, "\n\n")
	for line := range strings.Lines(headers) {
		if name, value, _ := strings.Cut(line, ":"); slices.Contains(names, name) {
			values = append(values, strings.TrimSpace(value))
		}
	}
	slices.Sort(values)
	return values
}

// forgetAddress keeps only the host and the file's name in the installer's note of where the package came from.
// Any other part of a URL may be a credential.
func (d distribution) forgetAddress() error {
	address, err := url.Parse(d.URL)
	if d.URL == "" || strings.HasPrefix(d.URL, "file:") {
		return nil
	}
	path := filepath.Join(d.Dir, "direct_url.json")
	var note map[string]any
	data, readErr := os.ReadFile(path)
	if errors.Join(err, readErr, json.Unmarshal(data, &note)) != nil {
		return os.Remove(path)
	}
	note["url"] = address.Scheme + "://" + address.Host + "/" + filepath.Base(address.Path)
	data, err = json.Marshal(note)
	return errors.Join(err, os.WriteFile(path, data, 0o644))
}

// installedFrom reports whether this build has itself installed a requirement's file or URL.
func (j *Job) installedFrom(requirement pipspec.Requirement) bool {
	return slices.ContainsFunc(j.distributions(), func(d distribution) bool {
		return !j.inherited[d] && d.URL != "" && (d.Path != "" && d.Path == requirement.Path || strings.Contains(requirement.URL, d.URL))
	})
}

// HasInstalled reports whether the project in dir is installed.
func (j *Job) HasInstalled(dir string) bool {
	return slices.ContainsFunc(j.distributions(), func(d distribution) bool { return d.Path == dir })
}

// ExtrasOf lists the extras of the installed project in dir.
func (j *Job) ExtrasOf(dir string) (extras []string) {
	for _, d := range j.distributions() {
		if d.Path == dir {
			extras = append(extras, d.headers("Provides-Extra")...)
		}
	}
	return extras
}

// writeDistribution records a package as installers do. files are relative to site-packages; "@" stands for the metadata's directory.
// present names more of its files, which are there already.
func (j *Job) writeDistribution(name, version string, files map[string]string, present ...string) error {
	info := strings.ReplaceAll(pipspec.Normalize(name), "-", "_") + "-" + version + ".dist-info"
	files["@/METADATA"] = fmt.Sprintf("Metadata-Version: 2.1\nName: %s\nVersion: %s\n", name, version)
	files["@/INSTALLER"] = ourName + "\n"
	files["@/RECORD"] = ""
	var rows [][]string
	for _, file := range slices.Sorted(maps.Keys(files)) {
		rows = append(rows, []string{strings.Replace(file, "@", info, 1), "", ""})
	}
	for _, file := range present {
		rows = append(rows, []string{file, "", ""})
	}
	var record strings.Builder
	err := errors.Join(csv.NewWriter(&record).WriteAll(rows), os.MkdirAll(filepath.Join(j.Interpreter.SitePackages, info), 0o755))
	files["@/RECORD"] = record.String()
	for file, content := range files {
		path := filepath.Join(j.Interpreter.SitePackages, strings.Replace(file, "@", info, 1))
		err = errors.Join(err, os.WriteFile(path, []byte(content), 0o644))
	}
	return err
}

// LinkApplication makes the code of a project that is not a package importable, as an editable install would.
func (j *Job) LinkApplication(project pyproject.Project) error {
	code := project.Dir
	if project.Holds("src") && !project.Holds("src/__init__.py") {
		code = project.File("src")
	}
	origin := directURL{URL: pipspec.FileURL(project.Dir)}
	origin.Directory.Editable = true
	data, err := json.Marshal(origin)
	if err != nil {
		return err
	}
	return j.writeDistribution("sparkship-application", "0", map[string]string{
		"sparkship_application.pth": code + "\n", "@/direct_url.json": string(data),
	})
}

// ClaimLooseCode records the files that belong to no package as a local one, so that they are not shared unasked.
func (j *Job) ClaimLooseCode() error {
	site, claimed := j.Interpreter.SitePackages, filesOf(j.distributions(), j.Interpreter.SitePackages)
	var loose []string
	err := fs.WalkDir(os.DirFS(site), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !claimed[name] && !strings.Contains(name, "__pycache__/") && !strings.Contains(name, ".dist-info/") {
			loose = append(loose, name)
		}
		return err
	})
	if err != nil || len(loose) == 0 {
		return err
	}
	return j.writeDistribution("sparkship-application", "0", map[string]string{"@/direct_url.json": `{"url": "file:///", "archive_info": {}}`}, loose...)
}
