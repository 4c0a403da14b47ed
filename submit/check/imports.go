package check

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"sparkship/envpack"
	"sparkship/envpack/importcheck"
	"sparkship/internal/disk"
	"sparkship/internal/hint"
	"sparkship/submit/choose"
	"sparkship/submit/job"
	"sparkship/submit/scan"
)

const problemsShown = 8

func checkImports(ctx context.Context, j job.Job, choice choose.Choice, image *envpack.Image, script string) error {
	cacheDir, err := j.CacheDir()
	if err != nil {
		return err
	}
	r := importcheck.Request{Host: scan.Host(j, cacheDir), Python: image.Env.Python, Script: script}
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
		return describe("the job would fail", report.Fatal, choice, "; `--ship-skip-check` submits it as it is")
	}
	possible := slices.DeleteFunc(report.Possible, func(p importcheck.Problem) bool {
		return p.Module != "" && strings.Contains(packages, strings.ToLower(p.Module))
	})
	if len(possible) > 0 {
		j.Console.Warn(describe("the job may fail", possible, choice, "; `--ship-skip-check` silences this"))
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
		case all[name] == r.Script:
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

func describe(verdict string, problems []importcheck.Problem, choice choose.Choice, wayOut string) error {
	var lines, fixes, packages []string
	for _, p := range problems[:min(len(problems), problemsShown)] {
		at := fmt.Sprintf("line %d of `%s`", p.Line, p.File)
		switch {
		case p.Module == "":
			lines = append(lines, fmt.Sprintf("%s has a syntax error for the Python of %s: %s", at, choice.Describe(), p.Syntax))
			fixes = append(fixes, "correct the line, or choose the Python that it was written for")
		case p.Own:
			lines = append(lines, fmt.Sprintf("%s imports `%s`, which the job's own package lacks", at, p.Module))
			fixes = append(fixes, "add that module, or correct its name")
		default:
			lines = append(lines, fmt.Sprintf("%s imports `%s`, which is not in %s", at, p.Module, choice.Describe()))
			if p.Nearby != "" {
				fixes = append(fixes, fmt.Sprintf("put `%s` on PYTHONPATH", p.Nearby))
			} else {
				packages = append(packages, p.Package())
			}
		}
	}
	if more := len(problems) - problemsShown; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	if len(packages) > 0 {
		fixes = append(fixes, fmt.Sprintf("install the package, which is probably `%s`, or add it for this job with `--ship-pip %s`",
			strings.Join(packages, "` and `"), shellquote.Join(strings.Join(packages, " "))))
	}
	return hint.Errorf(strings.Join(slices.Compact(fixes), "; ")+wayOut, "%s: %s", verdict, strings.Join(lines, "\n"))
}
