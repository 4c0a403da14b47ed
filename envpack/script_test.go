package envpack_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"sparkship/envpack"
)

func (w *workspace) scanJob(script string) *envpack.Image {
	w.Helper()
	w.options.Script = envpack.Script{Path: script}
	return w.scan()
}

// wantSameImports runs a job on this host, then its last line alone on a node, as an executor would.
func (w *workspace) wantSameImports(script, printed string) *envpack.Image {
	w.Helper()
	if got := run(w.T, w.options.Host.Environ, w.prefix+"/bin/python", "-B", script); got != printed {
		w.Fatalf("this host prints %s", got)
	}
	bundle := w.scanJob(script)
	name, value := bundle.JobVariable(nil)
	text := string(must(os.ReadFile(script)))
	ship(w.T, bundle).want(printed, text[strings.LastIndex(text, "\n")+1:], name+"="+value)
	return bundle
}

func TestModulesBesideTheScriptTravel(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	write(w.site, "helper.py", "print('installed')")
	plain := w.scan()
	jobs := write(w.dir+"/jobs",
		"job.py", "\ufeffimport os, \\\r\n  helper as h\r\n# import commented\r\nfrom etl.steps import other\r\nimport given, pyspark, data\r\n"+
			"def late(): importlib.import_module(\n  name='plug.in'\n), import_module('.steps', package='build')",
		"build/steps.py", "", "fourth.py", "",
		"helper.py", "from second import word; print(word)", "second.py", "word = 'beside'",
		"etl/__init__.py", "", "etl/steps.py", "if True: import third\nfrom . import other", "etl/table.csv", "", "third.py", "", "plug/in.py", "",
		"helper.csv", "", "other.py", "", "commented.py", "", "given.py", "import fourth", "pyspark/__init__.py", "", "data/rows.csv", "")
	w.options.Script = envpack.Script{Path: jobs + "/job.py", PyFiles: map[string]string{"given.py": ""}}

	bundle := w.scan()
	wantFiles(t, bundle.Archive(envpack.Code), ".sparkship/format", "script/1/build/steps.py", "script/1/etl/__init__.py", "script/1/etl/steps.py", "script/1/etl/table.csv",
		"script/1/fourth.py", "script/1/helper.py", "script/1/plug/in.py", "script/1/second.py", "script/1/third.py")
	if bundle.Archive(envpack.Environment).Digest != plain.Archive(envpack.Environment).Digest {
		t.Error("the script's modules changed the environment archive")
	}
	name, value := bundle.JobVariable(nil)
	ship(t, bundle).want("beside", "import helper", name+"="+value)

	w.options.Script.Path = jobs + "/third.py"
	if w.scan().Archive(envpack.Code) != nil {
		t.Error("a script that imports nothing beside it has a code archive")
	}
}

func TestDirectoriesThatTheJobAddsKeepTheirOrder(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	modules := func(place string, names ...string) (files []string) {
		for _, name := range names {
			files = append(files, name+".py", fmt.Sprintf("at = %q", place))
		}
		return files
	}
	write(w.site, modules("site", "early_installed", "shadowed", "installed")...)
	plain := w.scan()
	root := write(w.dir+"/repo", modules("root", "early", "early_installed", "shadowed", "both", "spread/one", "late", "unused")...)
	write(root+"/jobs", modules("jobs", "early", "both", "spread/two")...)
	write(root+"/extra", modules("extra", "installed", "spare")...)
	write(root, "jobs/context.py", "import os, sys\nsys.path.append(os.path.dirname(__file__) + '/../extra')", "jobs/job.py", `
import sys, early, early_installed, context
from pathlib import Path
def later(): import late
sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
import early, early_installed, shadowed, both, installed, spare, late; from spread import one, two; `+
		`print(*[m.at for m in (early, early_installed, shadowed, both, installed, spare, late, one, two)])`)

	bundle := w.wantSameImports(root+"/jobs/job.py", "jobs site root root site extra root root jobs")
	wantFiles(t, bundle.Archive(envpack.Code), ".sparkship/format", "script/1/context.py", "script/1/early.py", "script/1/spread/two.py",
		"script/2/both.py", "script/2/late.py", "script/2/shadowed.py", "script/2/spread/one.py", "script/3/spare.py")
	if bundle.Archive(envpack.Environment).Digest != plain.Archive(envpack.Environment).Digest {
		t.Error("the job's directories changed the environment archive")
	}
}

func TestEveryUsualWayToReachTheRepository(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	root := write(w.dir+"/repo", "common/__init__.py", "at = 'root'")
	for i, lines := range []string{
		"sys.path.append(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))",
		"sys.path.insert(0, os.path.abspath(os.path.join(os.path.dirname(__file__), os.pardir)))",
		"sys.path.insert(1, os.path.join(sys.path[0], '..'))",
		"from os.path import dirname as up\r\nsys.path += [up(up(__file__))]",
		"import pathlib\nROOT: pathlib.Path = pathlib.Path(__file__).parent.parent\nif str(ROOT) not in sys.path:\n  sys.path.append(f'{ROOT}')",
		"if __name__ == '__main__' and __package__ is None:\n  sys.path[:0] = [os.path.split(__file__)[0] + '/..']",
		"try:\n  HERE = os.path.dirname(__file__)\nexcept NameError:\n  HERE = '/nowhere'\nsys.path = [HERE + '/..'] + sys.path",
		"import site\nfor name in ['lib', '..']:\n  site.addsitedir(os.path.join(os.path.dirname(__file__), name))",
		"from sys import path\nos.chdir(os.path.dirname(__file__))\npath.append('..')",
		"os.sys.path.append('{}/..'.format(os.path.dirname(sys.argv[0])))",
		"ROOT = os.path.dirname(__file__) + '/..'\nif os.path.isdir(ROOT + '/common'):\n  sys.path.insert(0, ROOT)",
		"import pathlib\nfor up in pathlib.Path(__file__).parents:\n  if (up / 'common').is_dir():\n    sys.path.append(str(up))",
		"try:\n  import common\nexcept ImportError:\n  sys.path.insert(0, os.path.dirname(__file__) + '/..')",
		fmt.Sprintf("sys.path.append(%q)", root),
	} {
		name := fmt.Sprintf("jobs/job%d.py", i)
		write(root, name, "\ufeffimport os, sys\n"+lines+"\nimport common")
		run(t, nil, w.prefix+"/bin/python", "-B", root+"/"+name)
		if code := w.scanJob(root + "/" + name).Archive(envpack.Code); code == nil || contents(t, code)["script/1/common/__init__.py"] != "at = 'root'" {
			t.Errorf("`common` does not travel after:\n%s", lines)
		}
	}
}

func TestAnUnknownDirectoryIsNeverGuessedAndNoJobCodeRuns(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	root := write(w.dir+"/repo", "common.py", "", "precious", "")
	const dependOnTheRun = 9 // the first cases
	for i, lines := range []string{
		"if os.environ.get('DEV'):\n  sys.path.insert(0, ROOT)",
		"if '--prod' not in sys.argv:\n  sys.path.insert(0, ROOT)",
		"if os.environ.get('PROD'):\n  ROOT = '/srv'\nsys.path.insert(0, ROOT)",
		"from settings import ROOT\nsys.path.insert(0, ROOT)",
		"sys.path = [os.environ['LIB']] + sys.path",
		"for dir in ['/', ROOT]:\n  sys.path.append(dir)\n  break",
		"try: LIB = os.environ['LIB']\nexcept KeyError: LIB = ROOT\nsys.path.append(LIB)",
		"try: os.environ['PROD']\nexcept KeyError: sys.path.append(ROOT)",
		"def never(): sys.path.insert(0, ROOT)",
		"import pathlib\nsys.path.insert(0, pathlib.Path(ROOT))",
		"sys.path.insert(0, ROOT)\ndel sys.path[0]",
		"from os import remove\nimport pathlib\nP = ROOT + '/precious'\nremove(P)\nos.remove(P)\npathlib.Path(P).unlink()\nsys.path",
		"sys.path.insert(0, ROOT\n",
	} {
		name := fmt.Sprintf("jobs/job%d.py", i)
		write(root, name, fmt.Sprintf("import os, sys\nROOT = %q\n%s\nimport common", root, lines))
		bundle := w.scanJob(root + "/" + name)
		warned := strings.Contains(fmt.Sprint(bundle.Notices), name+"` adds to `sys.path`")
		if bundle.Archive(envpack.Code) != nil || warned != (i < dependOnTheRun) {
			t.Errorf("code travels: %t, with the notices %q, after:\n%s", bundle.Archive(envpack.Code) != nil, bundle.Notices, lines)
		}
	}
	must(os.Stat(root + "/precious"))
}

func TestVendoredPackagesTravelWhole(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	write(w.dir+"/repo", "vendor/dep.py", "", "vendor/dep-1.dist-info/RECORD", "dep.py,,\ndep-1.dist-info/RECORD,,\n",
		"vendor/dep-1.dist-info/METADATA", "Name: dep\nVersion: 1\n", "job.py", `import os, sys
sys.path.insert(0, os.path.dirname(__file__) + "/vendor")
import dep, importlib.metadata; print(importlib.metadata.version("dep"))`)
	if w.wantSameImports(w.dir+"/repo/job.py", "1").Archive(envpack.Code) != nil {
		t.Error("installed packages belong in the environment archive")
	}
}

func TestAScriptInsideAShippedPackageImportsItsNeighbours(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	root := write(w.dir+"/repo", "etl/__init__.py", "", "etl/helper.py", "word = 'found'", "etl/job.py", "import helper; print(helper.word)")
	w.setenv("PYTHONPATH=" + root)
	w.wantSameImports(root+"/etl/job.py", "found")
}

func TestAnEmptyPythonPathEntryServesOnlyWhatIsImported(t *testing.T) {
	w := newWorkspace(t)
	root := write(w.dir+"/repo", "lib/both.py", "at = 'lib'", "both.py", "at = 'root'", "common.py", "at = 'root'", "unused.py", "",
		"jobs/job.py", "import both, common; print(both.at, common.at)")
	t.Chdir(root)
	w.options.Host.Dir = root
	w.setenv("PYTHONPATH=" + root + "/lib:")
	wantFiles(t, w.wantSameImports(root+"/jobs/job.py", "lib root").Archive(envpack.Code), ".sparkship/format", "path/1/both.py", "script/1/common.py")
}

func TestFilesThatAModuleNames(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	root := write(w.dir+"/app", "job.py", "import rates, etl; print(rates.vat, rates.query('daily'), etl.level)",
		"base.py", "import pathlib\nHERE = pathlib.Path(__file__).parent",
		"rates.py", `import configparser
from base import HERE
settings = configparser.ConfigParser()
settings.read([HERE / "app.ini", HERE / "secrets.ini", HERE / ".env"])
vat = settings.get("tax", "vat", fallback="0")
def query(name): return (HERE / "reports" / f"{name}.sql").read_text()
def others(day): return HERE / "job.log", HERE / f"{day}.csv", HERE / f"output/{day}.csv", HERE / "model.bin", HERE / "templates"
# "comment.txt"`,
		"etl/__init__.py", "import os\nlevel = open(os.path.dirname(__file__) + '/../conf/level.txt').read()",
		"app.ini", "[tax]\nvat = 0.2", "reports/daily.sql", "select", "conf/level.txt", "debug", "templates/parts/head.j2", "", "secrets.ini", "", ".env", "",
		"reports/notes.txt", "", "conf/other.txt", "", "job.log", "", "rows.csv", "", "output/monday.csv", "", "comment.txt", "", "model.bin", "")
	check(os.Truncate(root+"/model.bin", 17<<20))

	bundle := w.wantSameImports(root+"/job.py", "0.2 select debug")
	wantFiles(t, bundle.Archive(envpack.Code), ".sparkship/format", "script/1/app.ini", "script/1/base.py", "script/1/conf/level.txt", "script/1/etl/__init__.py",
		"script/1/rates.py", "script/1/reports/daily.sql", "script/1/templates/parts/head.j2")
	wantNotices(t, bundle, "model.bin`, which a module names, as it is over", "secrets.ini`, which a module names, as it looks like",
		"/.env`", "such as `output/monday.csv`")

	t.Log("a project sends all its modules, and so fewer of the files that they name")
	write(root, ".git/HEAD", "", ".gitignore", "templates\nmodel.bin\n.env\nsecrets.ini", "pyproject.toml", private, "data/all.csv", "",
		"ingest.py", "paths = 'data/all.csv', 'pyproject.toml'")
	w.setenv("PYTHONPATH=" + root)
	bundle = w.wantSameImports(root+"/job.py", "0.2 select debug")
	wantFiles(t, bundle.Archive(envpack.Code), ".sparkship/format", "path/1/app.ini", "path/1/base.py", "path/1/conf/level.txt", "path/1/etl/__init__.py",
		"path/1/ingest.py", "path/1/job.py", "path/1/rates.py", "path/1/reports/daily.sql")
	wantNotices(t, bundle, "outside the packages of `"+root+"`")
}

func TestADroppedDirectoryAndAZip(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	write(w.site, "zipped.py", "at = 'site'")
	root := write(w.dir+"/repo", "old/util.py", "at = 'old'", "old/config.py", "at = 'old'", "config.py", "at = 'job'", "zipped.py", "at = 'zip'",
		"job.py", `import os, sys
sys.path.insert(0, os.path.dirname(__file__) + "/old")
import util
sys.path.pop(0)
sys.path.insert(0, os.path.dirname(__file__) + "/dist.zip")
import util, config, zipped; print(util.at, config.at, zipped.at)`)
	run(t, nil, systemPython, "-m", "zipfile", "-c", root+"/dist.zip", root+"/zipped.py")
	check(os.Remove(root + "/zipped.py"))
	w.wantSameImports(root+"/job.py", "old job zip")
}

func TestADirectoryThatAppearsLaterIsSeen(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	root := write(w.dir+"/repo", "job.py", "import os, sys\nLIB = sys.path[0] + '/lib'\nif os.path.exists(LIB): sys.path.append(LIB)\nimport common")
	w.scanJob(root + "/job.py")
	write(root, "lib/common.py", "")
	wantFiles(t, w.scanJob(root+"/job.py").Archive(envpack.Code), ".sparkship/format", "script/1/common.py")
}

func TestWhatTheJobBringsIsNotShadowed(t *testing.T) {
	w := newWorkspace(t)
	root := write(w.dir+"/repo", "settings.py", "", "prod/settings.py", "", "same.py", "", "pkg/__init__.py", "", "libs/geo.py", "", "models.py", "",
		"job.py", "import sys\nsys.path[:0] = ['libs', 'deps.zip']\nimport settings, same, pkg, geo, models")
	t.Chdir(root)
	w.options.Host.Dir = root
	run(t, nil, systemPython, "-m", "zipfile", "-c", "deps.zip", "pkg")
	w.options.Script = envpack.Script{
		Path: root + "/job.py", PyFiles: map[string]string{"deps.zip": root + "/deps.zip"},
		Beside: map[string]string{"settings.py": root + "/prod/settings.py", "same.py": root + "/same.py", "libs": "", "models": ""},
	}
	wantFiles(t, w.scan().Archive(envpack.Code), ".sparkship/format", "script/1/models.py", "script/1/same.py")
}

func TestAnImportCountsFromWhenItRuns(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	write(w.site, "lazy.py", "at = 'site'", "unreached.py", "at = 'site'", "eager.py", "at = 'site'")
	root := write(w.dir+"/repo", "src/lazy.py", "at = 'src'", "src/unreached.py", "at = 'src'", "src/eager.py", "at = 'src'",
		"tools/__init__.py", "import eager\ndef later():\n  import lazy", "tools/other.py", "import unreached", "job.py", `import sys, tools
sys.path.insert(0, sys.path[0] + "/src")
import lazy, unreached, eager; print(lazy.at, unreached.at, eager.at)`)
	w.wantSameImports(root+"/job.py", "src src site")
}
