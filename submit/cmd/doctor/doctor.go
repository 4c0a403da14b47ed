// Package doctor is the command that tries each thing that a submit needs, and says how to mend what fails.
package doctor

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

	"sparkship/envpack"
	"sparkship/internal/hint"
	"sparkship/internal/redact"
	"sparkship/submit/advice"
	"sparkship/submit/choose"
	"sparkship/submit/flags"
	"sparkship/submit/job"
	"sparkship/submit/output"
	"sparkship/submit/scan"
	"sparkship/submit/spark"
	"sparkship/submit/storage"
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

// Command returns `sparkship doctor`.
func Command(caller job.Caller) *cli.Command {
	own := []cli.Flag{flags.JSON(), flags.Switch("cluster", "also import the packages on an executor")}
	return &cli.Command{
		Name: "doctor", Usage: "check Spark, Hadoop's settings, Kerberos, the store and the environment",
		Flags: flags.Cluster(own, flags.Environment, []string{"share"}),
		Action: flags.WithJob(caller, job.Request{Assume: job.AssumeSiteCluster}, func(command *cli.Context, j job.Job) error {
			return examine(command.Context, j, command.Bool("cluster")).report(command.Bool("json"))
		}),
	}
}

// examine runs the checks. One that depends on a failed check is left out.
func examine(ctx context.Context, j job.Job, onCluster bool) (f findings) {
	if !spark.ReachesSparkship(j.Vars, j.Name) { // Only a warning, since we cannot see a shell's alias.
		j.Console.Warn(hint.Errorf("run `sparkship install`, and put the link first on PATH",
			"`%s` on PATH is not sparkship, so only an alias or `sparkship` itself ships anything", j.Name))
	}
	sparkWorks := checkSpark(ctx, j, &f)
	if j.DryRun {
		j.Console.Log.Info().Msg("dry run: leaving out the checks that write to the store or run a job")
		if image, detail, err := checkEnvironment(ctx, j); f.add("environment", detail, err) && sparkWorks {
			checkPython(ctx, j, &f, image)
		}
		return f
	}
	store, err := storage.Open(ctx, j)
	defer storage.Close(store)
	cacheDir, _ := j.CacheDir() // Opening the store has returned any error.
	if !f.add("cache", cacheDir, err) {
		return f
	}
	for _, result := range store.Check(ctx) {
		if result.Minor {
			f.add(result.Name, result.Err.Error(), nil)
			j.Console.Warn(result.Err)
			continue
		}
		f.add(strings.ToLower(result.Name), result.Detail, result.Err)
	}
	image, detail, err := checkEnvironment(ctx, j)
	if f.add("environment", detail, err) && sparkWorks && checkPython(ctx, j, &f, image) && onCluster {
		detail, err := checkCluster(ctx, j, cacheDir)
		f.add("cluster", detail, err)
	}
	return f
}

// checkSpark has Spark print its version and how it has read the options.
func checkSpark(ctx context.Context, j job.Job, f *findings) bool {
	if j.SparkErr != nil {
		return f.add("spark", "", j.SparkErr)
	}
	ctx, cancel := context.WithTimeout(ctx, spark.AnswerTimeout)
	defer cancel()
	defer j.Console.Begin("asking Spark for its version").End()
	out, err := j.Spark.Output(ctx, append(j.Line.SparkOptions(), "--verbose", "--version"), j.Vars)
	field := func(pattern string) string {
		return append(regexp.MustCompile(pattern).FindStringSubmatch(out), "", "")[1]
	}
	release := field(`_\\\s+version (\S+)`)
	if err != nil || release == "" {
		return f.add("spark", "", hint.Errorf("mend that Spark, often by setting JAVA_HOME, or name another with `--spark-submit`",
			"`%s --version` failed:\n%s", j.Spark.Program, lastLines(out, 5)))
	}
	f.add("spark", fmt.Sprintf("%s, version %s", j.Spark.Program, release), nil)

	ours, theirs := j.AsSparkReads.Master, field(`(?m)^\s+master\s+(\S+)`)
	mode := strings.Replace(field(`(?m)^\s+deployMode\s+(\S+)`), "null", "client", 1)
	if theirs != ours.Text || mode != j.AsSparkReads.DeployMode.Text {
		err = hint.Errorf("export SPARK_HOME and SPARK_CONF_DIR, so that sparkship reads the files that Spark reads",
			"Spark reports `%s` in %s mode, but sparkship reads `%s` (%s) in %s mode", theirs, mode, ours.Text, ours.Origin, j.AsSparkReads.DeployMode.Text)
	}
	return f.add("master", fmt.Sprintf("%s (%s), %s mode, as Spark reports", ours.Text, ours.Origin, mode), err)
}

func checkEnvironment(ctx context.Context, j job.Job) (image *envpack.Image, detail string, err error) {
	choice, err := choose.Choose(ctx, j)
	if err == nil {
		image, err = scan.Environment(ctx, j, choice)
	}
	if err != nil {
		return nil, "", err
	}
	j.Console.Notify(image.Notices...)
	return image, fmt.Sprintf("%s (%s), since %s", choice.Describe(), scan.Requirements(image), choice.Reason), image.SelfCheck(ctx)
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
func checkPython(ctx context.Context, j job.Job, f *findings, image *envpack.Image) bool {
	release := j.Spark.Version()
	if release.Major == 0 {
		return f.add("python", "", hint.Errorf("export SPARK_HOME", "cannot find the files of the Spark behind `%s`", j.Spark.Program))
	}
	ctx, cancel := context.WithTimeout(ctx, spark.AnswerTimeout)
	defer cancel()
	defer j.Console.Begin("trying pyspark").End()
	cmd := exec.CommandContext(ctx, image.Env.Python, "-B", "-c", suitsSparkProbe,
		filepath.Join(j.Spark.Home, "python"), fmt.Sprint(oldestPython(release)))
	cmd.Env = j.Vars
	out, err := cmd.CombinedOutput()
	if err != nil {
		err = hint.Errorf(fmt.Sprintf("use Python 3.%d or newer, but none released long after Spark %s", oldestPython(release), release),
			"Python %s does not suit Spark %s: %s", image.Python.Version, release, lastLines(string(out), 1))
	}
	return f.add("python", fmt.Sprintf("Python %s runs the pyspark of Spark %s", image.Python.Version, release), err)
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
		err = output.JSON(map[string]any{"ok": failed == 0, "checks": f})
	} else {
		err = output.Table(rows)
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
