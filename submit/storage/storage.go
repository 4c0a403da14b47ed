// Package storage reaches the store, and other files on the cluster, with the job's settings and as the job's user.
package storage

import (
	"context"

	"sparkship/confgen"
	"sparkship/hdfsupload"
	"sparkship/submit/job"
)

// Open returns the job's store, which connects in the background.
func Open(ctx context.Context, j job.Job) (*hdfsupload.Store, error) {
	c, err := config(j)
	if err != nil {
		return nil, err
	}
	return hdfsupload.Open(ctx, c)
}

// Close drops the connections of a store, which may be nil.
func Close(store *hdfsupload.Store) {
	if store != nil {
		_ = store.Close() // All that matters was published or reported before.
	}
}

func config(j job.Job) (hdfsupload.Config, error) {
	cacheDir, err := j.CacheDir()
	inv := j.Invocation
	principal, keytab := inv.Login()
	proxyUser, _ := inv.Flag("--proxy-user")
	return hdfsupload.Config{
		URI: j.Settings.Store, YARN: inv.Manager() == confgen.YARN, ClusterMode: inv.ClusterMode(), NoFallback: j.NoFallback,
		Refresh: j.Settings.Refresh, DryRun: j.DryRun, Workers: j.Settings.Workers,
		CacheDir: cacheDir, SparkHome: j.Spark.Home, Environ: j.SiteVars, Log: j.Console.Log,
		Overrides: inv.Conf.WithPrefix("spark.hadoop."), StagingDir: inv.Expanded("spark.yarn.stagingDir"),
		Principal: principal, Keytab: keytab, ProxyUser: proxyUser,
	}, err
}
