package submit

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/urfave/cli/v2"

	"sparkship/internal/redact"
	"sparkship/submit/advice"
	"sparkship/submit/console"
	"sparkship/submit/spark"
)

//go:embed probes/suits_spark.py
var suitsSparkProbe string

// A finding is the result of one of doctor's checks.
type finding struct {
	Name   string `json:"name"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
}

type findings []finding

// add records a check, and reports whether it passed.
func (f *findings) add(name, detail string, err error) bool {
	result := finding{Name: name, OK: err == nil, Detail: redact.URLs(detail)}
	if err != nil {
		result.Detail = redact.URLs(strings.TrimSpace(err.Error()))
		result.Fix = cmp.Or(advice.For(err), "remove that cause; `--log-level debug` shows more")
	}
	*f = append(*f, result)
	return result.OK
}

func (j *job) doctor(ctx context.Context, command *cli.Context) error {
	if !j.reachesUs(j.name) { // No failure: an alias is invisible from here.
		j.console.Log.Warn().Str("hint", "run `sparkship install`, and put the link first on PATH").
			Msgf("`%s` on PATH is not sparkship, so only an alias or `sparkship` itself ships anything", j.name)
	}
	var f findings
	sparkWorks := j.checkSpark(ctx, &f)
	if err := j.openSiteStore(ctx); f.add("cache", j.cacheDir, err) {
		for _, result := range j.store.Check(ctx) {
			f.add(strings.ToLower(result.Name), result.Detail, result.Err)
		}
		if c := j.checkEnvironment(ctx, &f); c != nil && sparkWorks && j.checkPython(ctx, &f, c) && command.Bool("cluster") {
			detail, err := j.checkCluster(ctx, c.choice)
			f.add("cluster", detail, err)
		}
	}
	return f.report(command.Bool("json"))
}

// checkSpark has Spark print its version and how it has read the options.
func (j *job) checkSpark(ctx context.Context, f *findings) bool {
	if j.sparkErr != nil {
		return f.add("spark", "", j.sparkErr)
	}
	ctx, cancel := context.WithTimeout(ctx, helpTimeout)
	defer cancel()
	out, err := j.spark.Output(ctx, append(j.line.SparkOptions(), "--verbose", "--version"), j.vars)
	field := func(pattern string) string {
		return append(regexp.MustCompile(pattern).FindStringSubmatch(out), "", "")[1]
	}
	release := field(`_\\\s+version (\S+)`)
	if err != nil || release == "" {
		return f.add("spark", "", console.Problemf("mend that Spark, often by setting JAVA_HOME, or name another with `--spark-submit`",
			"`%s --version` failed:\n%s", j.spark.Program, lastLines(out, 5)))
	}
	f.add("spark", fmt.Sprintf("%s, version %s", j.spark.Program, release), nil)

	ours, theirs := j.inv.Master, field(`(?m)^\s+master\s+(\S+)`)
	mode := strings.Replace(field(`(?m)^\s+deployMode\s+(\S+)`), "null", "client", 1)
	if theirs != ours.Text || mode != j.inv.DeployMode.Text {
		err = console.Problemf("export SPARK_HOME and SPARK_CONF_DIR, so that sparkship reads the files that Spark reads",
			"Spark reports `%s` in %s mode, but sparkship reads `%s` (%s) in %s mode", theirs, mode, ours.Text, ours.Origin, j.inv.DeployMode.Text)
	}
	return f.add("master", fmt.Sprintf("%s (%s), %s mode, as Spark reports", ours.Text, ours.Origin, mode), err)
}

func (j *job) checkEnvironment(ctx context.Context, f *findings) *cargo {
	choice, err := j.mustChoose(ctx)
	c := &cargo{choice: choice, env: choice.env}
	if err == nil {
		err = j.gatherEnv(ctx, c, true)
	}
	if err == nil {
		j.warnOfLeftOut(c.bundle, true)
		err = c.bundle.SelfCheck(ctx)
	}
	if err != nil {
		f.add("environment", "", err)
		return nil
	}
	f.add("environment", fmt.Sprintf("%s (%s), since %s", j.describeSource(c), requirements(c.bundle), choice.reason), nil)
	return c
}

// oldestPython is the minor version of Python 3 that a Spark release asks for.
func oldestPython(release spark.Version) int {
	for _, step := range []struct{ major, minor, python int }{{4, 1, 10}, {4, 0, 9}, {3, 5, 8}, {3, 3, 7}} {
		if release.Major != 0 && !release.Before(step.major, step.minor) {
			return step.python
		}
	}
	return 6
}

// checkPython tries Spark's own pyspark on the environment: a table cannot know which newer Python breaks it.
func (j *job) checkPython(ctx context.Context, f *findings, c *cargo) bool {
	release := j.spark.Version()
	if release.Major == 0 {
		return f.add("python", "", console.Problemf("export SPARK_HOME", "cannot find the files of the Spark behind `%s`", j.spark.Program))
	}
	cmd := exec.CommandContext(ctx, c.env.Python, "-B", "-c", suitsSparkProbe,
		filepath.Join(j.spark.Home, "python"), fmt.Sprint(oldestPython(release)))
	cmd.Env = j.vars
	out, err := cmd.CombinedOutput()
	if err != nil {
		err = console.Problemf(fmt.Sprintf("use Python 3.%d or newer, but none released long after Spark %s", oldestPython(release), release),
			"Python %s does not suit Spark %s: %s", c.bundle.Python.Version, release, lastLines(string(out), 1))
	}
	return f.add("python", fmt.Sprintf("Python %s runs the pyspark of Spark %s", c.bundle.Python.Version, release), err)
}

func (f findings) report(asJSON bool) (err error) {
	var rows []string
	failed := 0
	for _, result := range f {
		mark := "ok"
		if !result.OK {
			mark, failed = "FAIL", failed+1
			result.Detail += "\nfix: " + result.Fix
		}
		rows = append(rows, mark+"\t"+result.Name+"\t"+strings.NewReplacer("\t", " ", "\n", "\n\t\t").Replace(result.Detail))
	}
	if asJSON {
		err = printJSON(map[string]any{"ok": failed == 0, "checks": f})
	} else {
		err = printTable(rows)
	}
	if failed > 0 {
		return fmt.Errorf("%d of %d checks failed", failed, len(f))
	}
	return err
}

func lastLines(text string, count int) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return strings.Join(lines[max(0, len(lines)-count):], "\n")
}
