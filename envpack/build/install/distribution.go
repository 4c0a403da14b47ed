package install

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sparkship/envpack/build/pipspec"
	"sparkship/envpack/build/pyproject"
	"sparkship/internal/disk"
)

// ourName is the installer of the distributions that this package writes itself.
const ourName = "sparkship"

// distribution is an installed package. URL is set if it did not come from an index, and Path if it came from this host.
type distribution struct {
	Dir, Name, Version, Installer, URL, Path string
	Editable                                 bool
	// Written tells two installs of one version apart.
	Written int64
}

type directURL struct {
	URL       string `json:"url"`
	VCS       any    `json:"vcs_info,omitempty"`
	Directory struct {
		Editable bool `json:"editable"`
	} `json:"dir_info"`
}

func (j *Job) distributions() []distribution {
	var found []distribution
	for _, dir := range disk.Glob(j.Interpreter.SitePackages, "*.dist-info") {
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
				installed.Path = filepath.Clean(path)
			}
		}
		found = append(found, installed)
	}
	return found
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

// writeDistribution records a package as installers do. files are relative to site-packages; "@" stands for the metadata's directory.
func (j *Job) writeDistribution(name, version string, files map[string]string) error {
	info := strings.ReplaceAll(pipspec.Normalize(name), "-", "_") + "-" + version + ".dist-info"
	files["@/METADATA"] = fmt.Sprintf("Metadata-Version: 2.1\nName: %s\nVersion: %s\n", name, version)
	files["@/INSTALLER"] = ourName + "\n"
	record := []string{"@/RECORD,,"}
	for file := range files {
		record = append(record, file+",,")
	}
	slices.Sort(record)
	files["@/RECORD"] = strings.ReplaceAll(strings.Join(record, "\n")+"\n", "@", info)
	err := os.MkdirAll(filepath.Join(j.Interpreter.SitePackages, info), 0o755)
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
