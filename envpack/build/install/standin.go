package install

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sparkship/envpack/build/pipspec"
	"sparkship/internal/lazy"
)

var exactVersion = lazy.Regexp(`^\d+(\.\d+)*(\.dev\d+)?$`)

// Supplied names the package that the framework supplies on the nodes, or is "".
func (j *Job) Supplied() string {
	if len(j.Host.Framework.Packages) == 0 {
		return ""
	}
	return j.Host.Framework.Packages[0]
}

// StandIn records the supplied package as installed. That saves a download of hundreds of megabytes, and
// the record keeps installers choosing versions of other packages that suit it.
func (j *Job) StandIn(version string) error {
	if !exactVersion().MatchString(version) || slices.ContainsFunc(j.distributions(), func(d distribution) bool { return d.Name == j.Supplied() }) {
		return nil
	}
	return j.writeDistribution(j.Supplied(), version, map[string]string{})
}

func (j *Job) standInIfPinned(spec pipspec.Spec) error {
	for _, r := range spec.Requirements {
		if version, pinned := strings.CutPrefix(strings.ReplaceAll(r.Specifier, " ", ""), "=="); pinned && r.Name == j.Supplied() && r.Extras == "" {
			return j.StandIn(version)
		}
	}
	return nil
}

func (j *Job) findStandIn() (distribution, bool) {
	for _, d := range j.distributions() {
		if d.Name == j.Supplied() && d.Installer == ourName {
			return d, true
		}
	}
	return distribution{}, false
}

// needsRealPackage reports whether anything asks for one of the supplied package's extras, of which the stand-in knows nothing.
func (j *Job) needsRealPackage(spec pipspec.Spec) (pin pipspec.Requirement, needed bool) {
	standIn, ok := j.findStandIn()
	if !ok || spec.Has("no-deps") {
		return pin, false
	}
	asksForExtras := regexp.MustCompile(`(?im)^Requires-Dist:\s*` + regexp.QuoteMeta(standIn.Name) + `\s*\[`)
	needed = slices.ContainsFunc(spec.Requirements, func(r pipspec.Requirement) bool { return r.Name == j.Supplied() && r.Extras != "" }) ||
		slices.ContainsFunc(j.distributions(), func(d distribution) bool {
			metadata, _ := os.ReadFile(filepath.Join(d.Dir, "METADATA"))
			return !j.inherited[d] && asksForExtras.Match(metadata)
		})
	return pipspec.Requirement{Name: j.Supplied(), Specifier: "==" + standIn.Version}, needed
}

// RemoveStandIn undoes StandIn.
func (j *Job) RemoveStandIn() error {
	if standIn, ok := j.findStandIn(); ok {
		return os.RemoveAll(standIn.Dir)
	}
	return nil
}
