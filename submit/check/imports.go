package check

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"sparkship/envpack"
	"sparkship/envpack/importcheck"
	"sparkship/internal/disk"
	"sparkship/submit/choose"
	"sparkship/submit/job"
	"sparkship/submit/scan"
)

func checkImports(ctx context.Context, j job.Job, choice choose.Choice, image *envpack.Image, script string) error {
	cacheDir, err := j.CacheDir()
	if err != nil {
		return err
	}
	r := importcheck.Request{Host: scan.Host(j, cacheDir), Python: image.Env.Python, Script: script, Main: j.Line.Main}
	if image.Python != nil {
		r.Content = image.Digest().String()
	}
	addBrought(&r, j)
	addPythonPaths(&r, j)
	packages := strings.ToLower(strings.Join(j.Line.Values("--packages"), "") + j.Invocation.Conf["spark.jars.packages"].Text)
	r.MayGetMore = r.MayGetMore || packages != ""

	report, err := importcheck.Check(ctx, r)
	if err != nil {
		j.Console.Log.Debug().Err(err).Msg("the script's imports were not checked")
		return ctx.Err()
	}
	if len(report.Fatal) > 0 {
		return describe("the job would fail", report.Fatal, r.Main, choice, "; `--ship-skip-check` submits it as it is")
	}
	possible := slices.DeleteFunc(report.Possible, func(p importcheck.Problem) bool {
		return p.Module != "" && strings.Contains(packages, strings.ToLower(p.Module))
	})
	if len(possible) > 0 {
		j.Console.Warn(describe("the job may fail", possible, r.Main, choice, "; `--ship-skip-check` silences this"))
	}
	return nil
}

// addBrought adds what Spark puts on the import path: its own zips, the job's zips and jars, and the container's directory.
func addBrought(r *importcheck.Request, j job.Job) {
	if j.Spark.Home != "" {
		for _, zip := range disk.Glob(j.Spark.Home, "python/lib/*.zip") {
			if !r.Host.Framework.Supplies(filepath.Base(zip)) {
				r.Brought = append(r.Brought, zip)
			}
		}
	}
	pyFiles, all := j.Invocation.Brought()
	for _, name := range slices.Sorted(maps.Keys(all)) {
		stem, _, _ := strings.Cut(name, ".")
		_, isPyFile := pyFiles[name]
		switch extension := strings.ToLower(filepath.Ext(name)); {
		case all[name] == r.Script && r.Script != "", j.Line.HasMain && all[name] == j.Line.Resource:
		case slices.Contains([]string{".py", ".pyc", ".so"}, extension), extension == "" && !isPyFile:
			r.Names = append(r.Names, stem)
		case !isPyFile && !slices.Contains([]string{".jar", ".zip", ".egg", ".whl"}, extension):
		case all[name] == "":
			r.MayGetMore = true
		default:
			r.Brought = append(r.Brought, all[name])
			if extension == "" {
				r.Names = append(r.Names, name)
			}
		}
	}
	for _, data := range j.Settings.Data {
		r.Names = append(r.Names, data.Alias)
	}
}

// addPythonPaths adds the directories that the site and the job's settings name. On a node they may hold anything.
func addPythonPaths(r *importcheck.Request, j job.Job) {
	lists := []string{j.SiteVars.Get("PYTHONPATH"), j.Settings.Setenv["PYTHONPATH"], j.SiteVars.Get("PYSPARK_ARCHIVES_PATH")}
	for key, value := range j.Invocation.Conf {
		if strings.HasSuffix(key, "Env.PYTHONPATH") {
			lists = append(lists, value.Text)
		}
	}
	slices.Sort(lists)
	callers := filepath.SplitList(j.Vars.Get("PYTHONPATH"))
	for _, entry := range filepath.SplitList(strings.Join(lists, ":")) {
		path := disk.Absolute(j.Dir, entry)
		switch {
		case entry == "" || r.Host.Framework.Owns(disk.Resolved(path)):
		case slices.Contains(callers, entry): // It travels if it is here, and otherwise may be on the driver's node.
			r.MayGetMore = r.MayGetMore || j.Invocation.ClusterMode() && !disk.Exists(path)
		default:
			r.Brought, r.MayGetMore = append(r.Brought, path), true
		}
	}
}
