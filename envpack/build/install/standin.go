package install

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"sparkship/envpack/build/pipspec"
)

var (
	exactVersion = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\d+(\.\d+)*(\.dev\d+)?$`) })
	sparkExtras  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?im)^Requires-Dist:\s*pyspark\s*\[`) })
)

// StandInForSpark records pyspark as installed. Spark supplies the real one, which is some 300 MB, and
// the record keeps installers choosing versions of other packages that suit it.
func (j *Job) StandInForSpark(version string) error {
	if !exactVersion().MatchString(version) || slices.ContainsFunc(j.distributions(), func(d distribution) bool { return d.Name == "pyspark" }) {
		return nil
	}
	return j.writeDistribution("pyspark", version, map[string]string{})
}

func (j *Job) standInForPinnedSpark(spec pipspec.Spec) error {
	for _, r := range spec.Requirements {
		if version, pinned := strings.CutPrefix(strings.ReplaceAll(r.Specifier, " ", ""), "=="); pinned && r.Name == "pyspark" && r.Extras == "" {
			return j.StandInForSpark(version)
		}
	}
	return nil
}

func (j *Job) sparkStandIn() (distribution, bool) {
	for _, d := range j.distributions() {
		if d.Name == "pyspark" && d.Installer == ourName {
			return d, true
		}
	}
	return distribution{}, false
}

// needsRealSpark reports whether anything asks for one of pyspark's extras, of which the stand-in knows nothing.
func (j *Job) needsRealSpark(spec pipspec.Spec) (pin pipspec.Requirement, needed bool) {
	standIn, ok := j.sparkStandIn()
	if !ok || spec.Has("no-deps") {
		return pin, false
	}
	needed = slices.ContainsFunc(spec.Requirements, func(r pipspec.Requirement) bool { return r.Name == "pyspark" && r.Extras != "" }) ||
		slices.ContainsFunc(j.distributions(), func(d distribution) bool {
			metadata, _ := os.ReadFile(filepath.Join(d.Dir, "METADATA"))
			return !j.inherited[d] && sparkExtras().Match(metadata)
		})
	return pipspec.Requirement{Name: "pyspark", Specifier: "==" + standIn.Version}, needed
}

// RemoveSparkStandIn undoes StandInForSpark.
func (j *Job) RemoveSparkStandIn() error {
	if standIn, ok := j.sparkStandIn(); ok {
		return os.RemoveAll(standIn.Dir)
	}
	return nil
}
