package submit

import (
	"cmp"
	"context"
	"strings"

	"sparkship/confgen"
	"sparkship/envpack"
	"sparkship/envpack/build"
	"sparkship/envpack/find"
	"sparkship/envpack/host"
	"sparkship/hdfsupload"
	"sparkship/internal/digest"
	"sparkship/internal/redact"
	"sparkship/submit/advice"
	"sparkship/submit/console"
	"sparkship/submit/spark"
)

// A cargo is all that a job is given: an environment, data, and the archives that carry them.
type cargo struct {
	choice choice
	// env is nil if the job keeps its own Python; bundle is nil too if nothing leaves this host.
	env    *find.Env
	bundle *envpack.Image
	// dataDirs maps an alias to its data on this host.
	dataDirs map[string]string
	parcels  []parcel
}

// A parcel is one archive of a job.
type parcel struct {
	// kind is environment, code or data.
	kind, alias, source string
	digest              digest.Digest
	snapshot            *envpack.Archive
	object              hdfsupload.Object
}

// ships reports whether the job runs on other hosts than this.
func (j *job) ships() bool { return j.inv.Manager() != confgen.Local }

// gather builds what must be built and names everything by its content. It makes no archive.
func (j *job) gather(ctx context.Context, choice choice) (*cargo, error) {
	c := &cargo{choice: choice, env: choice.env, dataDirs: map[string]string{}}
	hasEnv := choice.env != nil || j.builds(choice)
	if !hasEnv && len(j.settings.Data) == 0 {
		return c, j.checkSetenv(hasEnv)
	}
	if err := cmp.Or(j.checkAliases(hasEnv), j.checkSparkShipsArchives(), j.checkSetenv(hasEnv)); err != nil {
		return nil, err
	}
	if err := j.openCache(); err != nil {
		return nil, err
	}
	if j.ships() { // The store connects while we scan.
		if err := j.openStore(ctx); err != nil {
			return nil, err
		}
	}
	return c, j.gatherEnv(ctx, c, j.ships() || j.dryRun)
}

// describeSource names what the environment is made from, for messages and for `ls`.
func (j *job) describeSource(c *cargo) string {
	var parts []string
	if c.choice.env != nil {
		parts = append(parts, c.choice.env.Prefix)
	} else if c.choice.source != "" {
		parts = append(parts, c.choice.source)
	}
	if len(j.settings.Pip) > 0 {
		parts = append(parts, "pip "+strings.Join(redact.Words(j.settings.Pip), " "))
	}
	return strings.Join(parts, " + ")
}

func (j *job) gatherEnv(ctx context.Context, c *cargo, scan bool) error {
	s := j.settings
	r := envpack.Request{
		Host: host.Host{Dir: j.dir, CacheDir: j.cacheDir, Environ: j.vars, Workers: s.Workers, Log: j.console.Log, Framework: spark.Framework(j.spark.Home),
			Warn: func(err error) { j.console.Log.Warn().Str("hint", advice.For(err)).Msg(err.Error()) }},
		Source:  build.Source{Env: c.choice.env, Path: c.choice.source, Python: s.Python, UV: s.UV, Poetry: s.Poetry, Conda: s.Conda, Refresh: s.Refresh},
		Exclude: s.Exclude, NodeGlibc: s.NodeGlibc, StaysHere: !scan,
		Progress: func(label string) envpack.Progress { return j.console.Begin(label) },
	}
	if j.builds(c.choice) {
		r.Source.Pip = s.Pip
	}
	if script, local := j.script(); local {
		pyFiles, beside := j.inv.Brought()
		r.Script = envpack.Script{Path: script, PyFiles: pyFiles, Beside: beside}
	}
	for _, data := range s.Data {
		if c.dataDirs != nil {
			r.Data = append(r.Data, envpack.Data(data))
		}
	}
	image, err := envpack.Scan(ctx, r)
	if err != nil {
		return err
	}
	c.env, c.dataDirs = image.Env, image.DataDirs
	source := j.describeSource(c)
	if image.BuildTime > 0 {
		j.console.Phase().Msgf("built %s in %s", source, console.Seconds(image.BuildTime))
	}
	if env := image.Archive(envpack.Environment); env != nil {
		c.bundle = image
		j.console.Phase().Msgf("scanned %s: %d entries, %s, in %s", source, env.Entries, console.Size(env.Size), console.Seconds(image.ScanTime))
	}
	for _, a := range image.Archives {
		from := map[envpack.Kind]string{envpack.Environment: source, envpack.Code: "the code of " + source, envpack.DataKind: a.Path}[a.Kind]
		c.parcels = append(c.parcels, parcel{kind: string(a.Kind), alias: a.Alias, source: from, digest: a.Digest, snapshot: a})
	}
	return nil
}
