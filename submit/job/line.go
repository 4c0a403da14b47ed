package job

import (
	"context"
	"os"
	"sync"

	"sparkship/confgen"
	"sparkship/internal/environ"
	"sparkship/submit/settings"
	"sparkship/submit/spark"
)

// readLine splits the words and finds the real Spark. Each needs the other: the line may name the Spark, and only
// that Spark may know an option on the line. An error means that Spark will refuse the words.
func (j *Job) readLine(ctx context.Context) (err error) {
	words, grammar := j.Words, confgen.Grammar{Ship: settings.Arity, Bare: j.Purpose == Explain}
	if spark.IsShellName(j.Name) {
		words = append([]string{confgen.ShellMain}, words...)
	}
	read := func() {
		j.Line, err = confgen.Parse(words, grammar)
		j.Given = settings.Given{Flags: j.Line.Ship, FlagPrefix: confgen.ShipPrefix, Vars: j.Vars}
		if j.Purpose == Command {
			j.Given.Flags, j.Given.FlagPrefix = j.Flags, "--"
		}
		j.findSpark()
	}
	read()
	if err != nil && j.SparkErr == nil && j.Purpose != Command && (grammar.Bare || confgen.MayConcernUs(words)) {
		grammar.Extra = j.askSpark(ctx)
		read()
	}
	return err
}

// ImageScript stands in the application file's place until the image that `image` names has been read.
const ImageScript = "script-of-the-image.py"

// standInForImageScript lets a line that names an image leave out the application file. All that follows is the job's.
func (j *Job) standInForImageScript() {
	image, line := j.Given.Value("image"), j.Line
	if image.Text != "" && (image.Source >= confgen.ConfOption || line.Resource == "") && line.Submits() && !line.IsPython() && !line.Has("--class") {
		j.Line = line.WithResource(ImageScript, line.Words[len(line.SparkOptions()):])
	}
}

// findSpark looks for the real program, and looks again if that Spark's defaults file names another.
func (j *Job) findSpark() {
	j.Spark = &spark.Install{Vars: j.Vars}
	for range 2 {
		asked := j.Given.SparkSubmit()
		j.Given.Conf, _ = j.Line.Conf(j.host(j.Spark.Vars))
		if j.Spark.Program != "" && asked == j.Given.SparkSubmit() {
			return
		}
		found, err := spark.Find(spark.Search{
			Setting: j.Given.SparkSubmit(), Name: j.Name, Vars: j.Vars, Words: j.Words, Prefixes: j.likelyPrefixes,
		})
		if j.SparkErr = err; err != nil {
			return
		}
		j.Spark = found
	}
}

// likelyPrefixes are the environments in which a pip-installed pyspark may be the only Spark.
func (j *Job) likelyPrefixes() []string {
	var prefixes []string
	given := j.Given
	given.Project, _ = j.projectSettings(func(error) {}) // Any trouble is reported with the other settings.
	for _, path := range []string{given.Value("env").Path(), j.Vars.Get("VIRTUAL_ENV"), j.Vars.Get("CONDA_PREFIX")} {
		if env, err := OpenEnv(path); path != "" && err == nil {
			prefixes = append(prefixes, env.Prefix)
		}
	}
	if env, ok := j.ProjectVenv(); ok {
		prefixes = append(prefixes, env.Prefix)
	}
	return prefixes
}

// askSpark learns whether an option that we do not know takes a value, at the cost of one JVM start.
func (j *Job) askSpark(ctx context.Context) func(string) confgen.Arity {
	install, vars := j.Spark, j.Vars
	help := sync.OnceValue(func() string {
		defer j.Console.Begin("asking Spark for its options").End()
		ctx, cancel := context.WithTimeout(ctx, spark.AnswerTimeout)
		defer cancel()
		text, _ := install.Output(ctx, []string{"--help"}, vars)
		return text
	})
	return func(name string) confgen.Arity {
		if arity := confgen.ArityInSpark4(name); arity != confgen.Unknown && install.Version().Major >= 4 {
			return arity
		}
		return confgen.ArityInHelp(help(), name)
	}
}

func (j *Job) host(vars environ.Vars) confgen.Host {
	install := j.Spark
	return confgen.Host{
		Dir: j.Dir, Getenv: vars.Get, DefaultsFile: install.DefaultsFile(vars), ReadFile: os.ReadFile,
		SparkBefore: func(major, minor int) bool { return install.Version().Before(major, minor) },
	}
}

// SiteEnv returns vars as they are after spark-env.sh, and says so if that takes long.
func (j Job) SiteEnv(ctx context.Context, vars environ.Vars) (environ.Vars, error) {
	defer j.Console.Begin("sourcing spark-env.sh").End()
	return j.Spark.SiteEnv(ctx, vars)
}
