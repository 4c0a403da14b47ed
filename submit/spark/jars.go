package spark

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"sparkship/internal/environ"
	"sparkship/internal/statcache"
)

// Jars returns, by name, the files that Spark zips for YARN when no setting names them. site is the environment after
// spark-env.sh. There are none if a wrapper may choose other jars than these.
func (in *Install) Jars(site environ.Vars) (jars []*statcache.File) {
	if in.Home == "" || in.wrapped && !runsSparkAsItIs(scriptText(in.Program), in.Home) {
		return nil
	}
	dir, _ := filepath.Abs(filepath.Join(cmp.Or(site.Get("SPARK_HOME"), in.Home), "jars"))
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		jar := &statcache.File{Path: filepath.Join(dir, entry.Name())}
		if !strings.HasSuffix(strings.ToLower(entry.Name()), ".jar") || unix.Access(jar.Path, unix.R_OK) != nil {
			continue
		}
		if jar.Stat, _ = statcache.Of(jar.Path); jar.Stat.IsRegular() {
			jars = append(jars, jar)
		}
	}
	return jars
}

// runsSparkAsItIs is false for a wrapper that cannot be read, that has settings for YARN of its own, or that may work
// out another Spark than the one that we took it for.
func runsSparkAsItIs(script, home string) bool {
	if script == "" || strings.Contains(script, "spark.yarn.") || strings.Contains(script, "--properties-file") {
		return false
	}
	for line := range strings.Lines(script) {
		line = strings.TrimSpace(line)
		loadsAFile := strings.HasPrefix(line, ". ") || strings.HasPrefix(line, "source ")
		if loadsAFile || strings.Contains(line, "SPARK_HOME=") && !strings.Contains(line, home) {
			return false
		}
	}
	return true
}
