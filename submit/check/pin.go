package check

import (
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"sparkship/envpack/build/inputs"
	"sparkship/envpack/find"
	"sparkship/internal/hint"
	"sparkship/internal/lazy"
	"sparkship/internal/statcache"
	"sparkship/submit/choose"
	"sparkship/submit/job"
	"sparkship/submit/spark"
)

var (
	// The spellings of pip, conda, Poetry and the lock files.
	requirement = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?m)^(?:[^#\n]*[\s"'\[,])?pyspark(?:\[[\w, -]*\])?(?:"\nversion)?` +
			`(?: *= *(?:\{.*?version *= *)?["']| *\(?)((?: *,? *[=~^<>!]* *\d[\w.*]*)+)`)
	})
	clause = lazy.Regexp(`([=~^<>!]*) *(\d+)(?:\.(\d+))?([\w.*]*)`)
)

// otherPySpark warns if the project asks for a pyspark that this Spark cannot be.
func otherPySpark(j job.Job, choice choose.Choice) error {
	var dirs, files []string
	if file, local := j.ProjectFile(); local {
		dirs = find.ProjectDirs(filepath.Dir(file))
	}
	if choice.Path != "" {
		dirs, files = append([]string{choice.Path}, dirs...), []string{choice.Path}
	}
	for _, dir := range dirs {
		for _, name := range []string{"requirements.txt", "pyproject.toml", "setup.py", "setup.cfg", "environment.yml", "uv.lock", "poetry.lock"} {
			files = append(files, filepath.Join(dir, name))
		}
	}
	where, pins := "`--ship-pip`", pinsIn(strings.Join(choice.Pip, "\n"))
	for ; len(pins) == 0 && len(files) > 0; files = files[1:] {
		if stat, _ := statcache.Of(files[0]); stat.IsRegular() && stat.Size < 4<<20 {
			text, _ := inputs.ReadText(files[0])
			where, pins = "`"+files[0]+"`", pinsIn(text)
		}
	}
	if len(pins) == 0 {
		return nil
	}
	version := j.Spark.Version()
	if version.Major == 0 || slices.ContainsFunc(pins, func(pin string) bool { return admits(pin, version) }) {
		return nil
	}
	return hint.Errorf("test the job with pyspark "+version.String()+" and pin that, or submit with the other Spark",
		"%s asks for pyspark %s, but the job gets the pyspark of Spark %s", where, strings.TrimLeft(pins[0], "= "), version)
}

// pinsIn looks only at the lines that name pyspark, as a lock file is long.
func pinsIn(text string) (pins []string) {
	text = strings.ToLower(text)
	for {
		at := strings.Index(text, "pyspark")
		if at < 0 {
			return pins
		}
		text = text[strings.LastIndexByte(text[:at], '\n')+1:]
		line, rest, _ := strings.Cut(text, "\n")
		if next, _, _ := strings.Cut(rest, "\n"); strings.HasPrefix(next, "version") {
			line += "\n" + next
		}
		if match := requirement().FindStringSubmatch(line); match != nil {
			pins = append(pins, match[1])
		}
		text = rest
	}
}

// admits reports whether some release of Spark's minor version meets all the clauses of a pin.
func admits(pin string, version spark.Version) bool {
	for _, match := range clause().FindAllStringSubmatch(pin, -1) {
		operator, hasMinor, patch := match[1], match[3] != "", match[4]
		major, _ := strconv.Atoi(match[2])
		minor, _ := strconv.Atoi(match[3])
		order := slices.Compare([]int{version.Major, version.Minor}, []int{major, minor})
		var met bool
		switch {
		case operator == "!=":
			met = true
		case strings.HasPrefix(operator, ">"):
			met = order >= 0
		case operator == "<" && strings.Trim(patch, ".0") == "":
			met = order < 0
		case operator == "<" || operator == "<=":
			met = order <= 0
		case operator == "^" || operator == "~=" && patch == "" || !hasMinor:
			met = order >= 0 && version.Major == major
		default:
			met = order == 0
		}
		if !met {
			return false
		}
	}
	return true
}
