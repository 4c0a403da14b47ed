package submit

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"sparkship/confgen"
	"sparkship/envpack"
	"sparkship/envpack/build"
	"sparkship/hdfsupload"
	"sparkship/submit/console"
)

// A cargo is all that a job is given: an environment, data, and the archives that carry them.
type cargo struct {
	choice choice
	// env is nil if the job keeps its own Python; bundle is nil too if nothing leaves this host.
	env    *envpack.Env
	bundle *envpack.Bundle
	// dataDirs maps an alias to its data on this host.
	dataDirs map[string]string
	parcels  []parcel
}

// A parcel is one archive of a job.
type parcel struct {
	// kind is environment, code or data.
	kind, alias, source, digest string
	snapshot                    *envpack.Snapshot
	object                      hdfsupload.Object
}

func (c *cargo) add(kind, alias, source string, snapshot *envpack.Snapshot) {
	digest := snapshot.Digest().String()
	// Spark refuses one file under two aliases, so equal data is stored again under another name.
	if slices.ContainsFunc(c.parcels, func(p parcel) bool { return p.digest == digest }) {
		digest = fmt.Sprintf("%x", sha256.Sum256([]byte(digest+"#"+alias)))
	}
	c.parcels = append(c.parcels, parcel{kind: kind, alias: alias, source: source, digest: digest, snapshot: snapshot})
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
	if err := j.gatherEnv(ctx, c, j.ships() || j.dryRun); err != nil {
		return nil, err
	}
	return c, j.gatherData(ctx, c)
}

func (j *job) gatherEnv(ctx context.Context, c *cargo, scan bool) (err error) {
	if j.builds(c.choice) {
		if c.env, err = j.build(ctx, c.choice); err != nil {
			return err
		}
	}
	if c.env == nil {
		return nil
	}
	if !scan {
		return envpack.Verify(ctx, *c.env, j.packOptions(nil))
	}
	progress := j.console.Begin("hashing")
	c.bundle, err = envpack.Scan(ctx, *c.env, j.packOptions(progress))
	elapsed := progress.End()
	if err != nil {
		return err
	}
	source := j.describeSource(c)
	j.console.Phase().Msgf("scanned %s: %d entries, %s, in %s", source,
		c.bundle.Env.Entries(), console.Size(c.bundle.Env.Size()), console.Seconds(elapsed))
	c.add("environment", envpack.EnvAlias, source, c.bundle.Env)
	if c.bundle.Code != nil {
		c.add("code", envpack.CodeAlias, "the code of "+source, c.bundle.Code)
	}
	return nil
}

func (j *job) build(ctx context.Context, choice choice) (*envpack.Env, error) {
	progress := j.console.Begin("building")
	s := j.settings
	result, err := build.Ensure(ctx, build.Request{
		Source: choice.source, Base: choice.env, Pip: s.Pip, Python: s.Python, UV: s.UV, Poetry: s.Poetry, Conda: s.Conda,
		Refresh: s.Refresh, Options: j.packOptions(nil), Output: progress,
	})
	if elapsed := progress.End(); err == nil && result.Built {
		j.console.Phase().Msgf("built %s in %s", j.describeSource(&cargo{choice: choice}), console.Seconds(elapsed))
	}
	return &result.Env, err
}

func (j *job) gatherData(ctx context.Context, c *cargo) error {
	progress := j.console.Begin("hashing data")
	defer progress.End()
	for _, data := range j.settings.Data {
		dir, err := build.Data(ctx, data.Path, j.packOptions(nil))
		if err != nil {
			return err
		}
		c.dataDirs[data.Alias] = dir
		if !j.ships() {
			continue
		}
		snapshot, err := envpack.ScanDir(ctx, dir, j.packOptions(progress))
		if err != nil {
			return err
		}
		c.add("data", data.Alias, data.Path, snapshot)
	}
	return nil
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
		parts = append(parts, "pip "+strings.Join(console.MaskWords(j.settings.Pip), " "))
	}
	return strings.Join(parts, " + ")
}

// packOptions holds the caller's own variables, not the site's: what spark-env.sh puts on
// PYTHONPATH is the nodes' business.
func (j *job) packOptions(progress *console.Progress) envpack.Options {
	options := envpack.Options{
		CacheDir: j.cacheDir, Environ: j.vars, Log: j.console.Log,
		Exclude: j.settings.Exclude, NodeGlibc: j.settings.NodeGlibc, Workers: j.settings.Workers,
	}
	if script, local := j.script(); local {
		pyFiles, beside := j.inv.Brought()
		options.Script = envpack.Script{Path: script, PyFiles: pyFiles, Beside: beside}
	}
	if j.spark.Home != "" {
		options.Environ = j.vars.With("SPARK_HOME", j.spark.Home)
	}
	if progress != nil {
		options.Progress = progress.Bytes
	}
	return options
}
