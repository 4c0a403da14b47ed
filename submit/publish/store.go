package publish

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"sparkship/confgen"
	"sparkship/hdfsupload"
	"sparkship/internal/lock"
	"sparkship/submit/choose"
	"sparkship/submit/job"
)

// Open returns the job's store, which connects in the background.
func Open(ctx context.Context, j job.Job) (*hdfsupload.Store, error) {
	cacheDir, err := j.CacheDir()
	if err != nil {
		return nil, err
	}
	inv := j.Invocation
	principal, keytab := inv.Login()
	proxyUser, _ := inv.Flag("--proxy-user")
	return hdfsupload.Open(ctx, hdfsupload.Config{
		URI: j.Settings.Store, YARN: inv.Manager() == confgen.YARN, ClusterMode: inv.ClusterMode(), NoFallback: j.NoFallback,
		Refresh: j.Settings.Refresh, DryRun: j.DryRun, Workers: j.Settings.Workers,
		CacheDir: cacheDir, SparkHome: j.Spark.Home, Environ: j.SiteVars, Log: j.Console.Log,
		Overrides: inv.Conf.WithPrefix("spark.hadoop."), StagingDir: inv.Expanded("spark.yarn.stagingDir"),
		Principal: principal, Keytab: keytab, ProxyUser: proxyUser,
	})
}

// Connect is Open, but returns nil for a job that will have no archives.
func Connect(ctx context.Context, j job.Job, choice choose.Choice) (*hdfsupload.Store, error) {
	if !j.Ships() {
		return nil, nil
	}
	if !choice.HasEnvironment() && len(j.Settings.Data) == 0 {
		return connectForJars(ctx, j), nil
	}
	if cacheDir, err := j.CacheDir(); err == nil {
		// The lock ends with the exec. Without it, the worst is that `gc` takes a file from under the packing.
		limited, cancel := context.WithTimeout(ctx, scanLockPatience)
		defer cancel()
		_, _ = lock.Wait(limited, ScanLock(cacheDir), lock.Shared|lock.Create)
	}
	return Open(ctx, j)
}

// connectForJars never stops a job, since Spark can upload them itself.
func connectForJars(ctx context.Context, j job.Job) *hdfsupload.Store {
	if len(jarsOf(j)) == 0 {
		return nil
	}
	store, err := Open(ctx, j)
	if err != nil {
		j.Console.Warn(fmt.Errorf("leaving its jars to Spark: %w", err))
	}
	return store
}

const scanLockPatience = 20 * time.Second

// ScanLock is the file that keeps `gc` away from the scans' cache while a job is on its way to the store.
func ScanLock(cacheDir string) string { return filepath.Join(cacheDir, "scan.lock") }

// Close drops the connections of a store, which may be nil.
func Close(store *hdfsupload.Store) {
	if store != nil {
		_ = store.Close() // All that matters was published or reported before.
	}
}
