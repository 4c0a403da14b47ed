package envpack_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"sparkship/e2e/testbed"
	"sparkship/internal/disk"
)

func TestReadingWhatStayedBehindStopsTheJob(t *testing.T) {
	t.Parallel()
	tr := newTrial(t)
	dir := write(tr.dir+"/repo", "setup.py", "", ".gitignore", "local*\nmany\n", "job.py", "", ".env", "A=1", "job.log", "old", "local.ini", "[a]",
		"local_settings.py", "x = 1", "local_fast.so", "x", "local.zip", "x", "local.lock", "", "many/__init__.txt", "x")
	for i := range 2500 {
		write(dir, fmt.Sprint("many/", i), "x")
	}
	tr.options.Host.Dir = dir
	const head = "import configparser, glob, os, pathlib, runpy, shutil, sys\n"
	for _, root := range []bool{false, true} {
		if tr.submit(dir + "/job.py"); root {
			write(tr.node.root, asRoot, "")
			tr.wantThere("b''", "-c", "import io; print(io.FileIO('.env').read())") // The mode does not stop root.
		}
		for _, c := range [][3]string{
			{".env", "credential", "try: open('.env')\nexcept Exception: pass"},
			{".env", "credential", "os.open(b'.env', os.O_RDONLY)"},
			{".env", "credential", "pathlib.Path('.env').read_text()"},
			{".env", "credential", "os.access('.env', os.R_OK) and shutil.copy('.env', 'copy')"},
			{".env", "credential", fmt.Sprintf("open(%q)", dir+"/.env")},
			{".env", "credential", fmt.Sprintf("open(%q)", "/containers/another/sparkship_code"+dir+"/.env")},
			{".env", "credential", "from multiprocessing.pool import ThreadPool; ThreadPool(1).map(open, ['.env'])"},
			{"local.ini", "git ignores", "configparser.ConfigParser().read('local.ini')"},
			{"local.ini", "git ignores", "os.path.getsize('local.ini') and pathlib.Path('local.ini').stat().st_size and open('local.ini')"},
			{"local.ini", "git ignores", "import threading; t = threading.Thread(target=open, args=['local.ini']); t.start(); t.join()"},
			{"local.ini", "git ignores", "os.symlink('local.ini', 'other'); open('other')"},
			{"local_settings.py", "git ignores", "try: import local_settings\nexcept ImportError: pass"},
			{"local_settings.py", "git ignores", "runpy.run_path('local_settings.py')"},
			{"local_fast.so", "git ignores", "try: import local_fast\nexcept ImportError: pass"},
			{"local.zip", "git ignores", "sys.path.insert(0, 'local.zip'); import colorsys"},
			{"job.log", "is a log", "open('job.log', 'a').write('more'); open('job.log')"},
			{"many/7", "git ignores", "os.path.exists('many/7')"},
			{"many/7", "git ignores", "configparser.ConfigParser().read('many/7')"},
			{"many", "git ignores", "glob.glob('many/*')"},
		} {
			tr.wantStop(dir+"/"+c[0], c[1], "-c", head+c[2])
		}
		tr.wantThere("True new new", "-c", head+`
import importlib.metadata, importlib.util, logging, pickle, pkgutil
list(pkgutil.iter_modules()), importlib.metadata.entry_points(), importlib.util.find_spec("local_settings"), open("local.lock").read()
logging.FileHandler("job.log").close()
os.remove("local.zip")
os.makedirs("many/new/dir")
pickle.loads(pickle.dumps(open))
for name in ".env", "many/7":
    pathlib.Path(name).write_text("new")
print("local.ini" in os.listdir(), open(".env").read(), open("many/7").read())`)
	}
}

// For any layout and any way to reach a file, the node prints what this host does, or stops and names that file.
func TestTheSameAnswerOrAStop(t *testing.T) {
	t.Parallel()
	tr := newTrial(t)
	dirs := []string{".", "conf", "conf/local", "pkg", "pkg/data", "out", "jobs", ".hidden", "my files", "src/app"}
	names := []string{"a.sql", "é b.txt", "rates.csv", "gen.bin", "run.log", "mod.py", "local_mod.py"}
	secrets := []string{".env", "server.key", "id_rsa", "client.keytab", "cert.pem"}
	bases := []string{
		`os.path.join(os.path.dirname(__file__), UP)`, `str(Path(__file__).resolve().parent / UP)`, `os.path.relpath(os.path.join(sys.path[0], UP))`,
		`os.path.join(os.getcwd(), FROM_DIR)`, `FROM_DIR`,
	}
	readers := []string{
		`open(P).read()`, `Path(P).read_bytes()`, `os.read(os.open(P, os.O_RDONLY), 99)`, `open(shutil.copy(P, tempfile.mkdtemp())).read()`,
		`open(P).read() if os.path.isfile(P) else "default"`, `[open(p).read() for p in glob.glob(glob.escape(P) + "*")]`,
		`quietly(lambda: codecs.open(P, encoding="utf-8").read())`, `os.path.basename(P) in os.listdir(os.path.dirname(P))`,
	}
	stops, answers := 0, 0
	for seed := range uint64(12) {
		tr.each(fmt.Sprint("seed ", seed), func(tr *trial, dir string) {
			random := rand.New(rand.NewPCG(seed, 11))
			pick := func(from []string) string { return from[random.IntN(len(from))] }
			write(dir, pick([]string{".git/HEAD", "pyproject.toml", "README"}), "", "pkg/__init__.py", "",
				".gitignore", pick([]string{"", "/out\n*.bin\nlocal*\n", "*.txt\r\nconf/\r\n!a.sql\r\n"}))
			var files []string
			for range 8 {
				name := path.Join(pick(dirs), pick(names))
				write(dir, name, fmt.Sprintf("at = %q", name))
				files = append(files, name)
			}
			secret := path.Join(pick(dirs), pick(secrets))
			write(dir, secret, privateKey+private)
			scriptDir, workingDir := pick([]string{".", "jobs", "src/app"}), pick([]string{".", ".", "conf", "jobs"})
			check(os.MkdirAll(dir+"/"+workingDir, 0o755))
			tr.options.Host.Dir = path.Join(dir, workingDir)

			program := fmt.Sprintf(`import codecs, glob, importlib, os, shutil, sys, tempfile
from pathlib import Path
UP, FROM_DIR = %q, %q
def quietly(read):
    try: return read()
    except Exception: return "default"
def load(path):
    sys.path.insert(0, os.path.dirname(path))
    return quietly(lambda: importlib.import_module(Path(path).stem).at)
`, must(filepath.Rel(scriptDir, ".")), must(filepath.Rel(workingDir, ".")))
			files = append(files, secret)
			for i, file := range files {
				name, reader := fmt.Sprintf("%q", file), pick(readers)
				if random.IntN(2) == 0 {
					name = fmt.Sprintf("bytes.fromhex('%x').decode()", file) // No reading of the source can tell.
				}
				if path.Ext(file) == ".py" {
					reader = "load(P)"
				}
				program += fmt.Sprintf("if sys.argv[1] == '%d':\n    P = os.path.join(%s, %s)\n    print(%s)\n", i, pick(bases), name, reader)
			}
			script := write(path.Join(dir, scriptDir, "job.py"), "", program)
			tr.submit(script)
			tr.node.wantNowhere(private)
			for i, file := range files {
				here := tr.here(script, fmt.Sprint(i))
				stdout, stderr, err := tr.there("job.py", fmt.Sprint(i))
				switch named := path.Join(dir, file); {
				case err == nil && stdout == here:
					answers++
				case err != nil && strings.Contains(stderr, "sparkship: `"+named+"` stayed"):
					stops++
				default:
					tr.Errorf("%s, from %s: this host printed %q, and the node %q: %v\n%s\n%s", file, workingDir, here, stdout, err, stderr, program)
				}
			}
		})
	}
	if stops < 10 || answers < 2*stops/3 {
		t.Errorf("%d answers and %d stops: the cases do not cover both", answers, stops)
	}
}

func TestFilesKeepTheirTimes(t *testing.T) {
	t.Parallel()
	tr := newTrial(t)
	const program = `import glob, os
def by_time(pattern): return sorted(glob.glob(pattern), key=os.path.getmtime)
print(*by_time("conf/*"), *by_time("runs/*"), by_time("many/*")[-1:], os.stat("conf/b.json").st_mtime_ns, os.path.getsize("conf/local.log"))`
	dir := write(tr.dir+"/repo", "setup.py", "", ".gitignore", "local*\n", "job.py", program,
		"conf/a.json", "1", "conf/b.json", "2", "conf/local.log", "12345", "runs/x/out.log", "x", "runs/local/out.txt", "y", "runs/z/.keep", "")
	tr.options.Host.Dir = dir
	start := time.Now().Add(time.Hour)
	touch := func(names ...string) {
		for i, name := range names {
			check(os.Chtimes(dir+"/"+name, start, start.Add(time.Duration(i)*time.Millisecond)))
		}
	}
	want := func(order, newest string) {
		t.Helper()
		tr.wantSame(fmt.Sprint(order, " ", newest, " ", must(os.Stat(dir+"/conf/b.json")).ModTime().UnixNano(), " 5"), dir+"/job.py")
	}
	touch("conf/b.json", "conf/local.log", "conf/a.json", "runs/z", "runs/x", "runs/local")
	want("conf/b.json conf/local.log conf/a.json runs/z runs/x runs/local", "[]")
	first := tr.image.Digest()

	touch("conf/a.json", "conf/b.json", "conf/local.log", "runs/local", "runs/z", "runs/x")
	want("conf/a.json conf/b.json conf/local.log runs/local runs/z runs/x", "[]")
	if tr.image.Digest() != first {
		t.Error("other times gave another image")
	}

	// With no room for all, the newest still are the newest, also beside what the node has only just made.
	start = start.Add(-72 * time.Hour)
	touch("conf/a.json", "conf/b.json", "conf/local.log", "runs/local", "runs/z", "runs/x")
	start = start.Add(-time.Hour)
	var many []string
	for i := range 3000 {
		many = append(many, fmt.Sprintf("many/%x", rand.New(rand.NewPCG(uint64(i), 1)).Uint64()))
		check(os.MkdirAll(dir+"/"+many[i], 0o755))
	}
	touch(many...)
	want("conf/a.json conf/b.json conf/local.log runs/local runs/z runs/x", "['"+many[len(many)-1]+"']")
	if size := len(jobVariable(tr.image)); size > 20<<10 {
		t.Errorf("the variable has %d bytes", size)
	}
}

func TestWhatLiesAroundTheProjectStopsTheJobToo(t *testing.T) {
	t.Parallel()
	t.Run("under /tmp, for the names that the job holds", func(t *testing.T) {
		tr := newTrial(t)
		tr.checkAround(tr.dir+"/srv", "names = 'site.ini', 'current', '../conf/x', 'out'")
		before := jobVariable(tr.image)
		write(tr.dir, "neighbour", "")
		if tr.submit(tr.dir + "/srv/repo/job.py"); jobVariable(tr.image) != before {
			t.Error("a neighbour has changed the command line")
		}
	})
	t.Run("elsewhere, for all", func(t *testing.T) {
		tr := newTrial(t)
		dir := must(filepath.EvalSymlinks(must(os.MkdirTemp(filepath.Dir(testbed.Tool(t, "bubblewrap")), "around-"))))
		t.Cleanup(func() { _ = os.RemoveAll(dir) })
		if slices.ContainsFunc(slices.Collect(disk.Upward(dir)), disk.IsWorldWritable) {
			t.Skip("the tests' home lies under a world-writable directory")
		}
		tr.checkAround(dir, "")
	})
}

func (tr *trial) checkAround(around, program string) {
	write(around, "repo/.git/HEAD", "", "repo/job.py", program+"\nwritten = '../logs', 'empty'", ".git/HEAD", "", "site.ini", "[a]", "conf/prod.ini", "[b]", "conf/other.ini", "[c]", "out/old", "x",
		"current", "-> conf", "repo/latest", "-> ../conf", "repo/.gitignore", "latest", "logs/etl.log", "x", "logs/etl.log.1", "x")
	check(os.Mkdir(around+"/empty", 0o755))
	tr.options.Host.Dir = around + "/repo"
	const head = "import configparser, glob, os, pathlib\nup = pathlib.Path.cwd().parent\ndef read(p): c = configparser.ConfigParser(); c.read(p); return c.sections()\n"
	submit := func() { tr.submit(around + "/repo/job.py") }
	submit()
	for _, c := range [][2]string{
		{"site.ini", "read(up / 'site.ini')"},
		{"site.ini", "os.path.exists('../site.ini')"},
		{"conf/prod.ini", "os.path.isdir('../conf') and read('../conf/prod.ini')"},
		{"conf/prod.ini", fmt.Sprintf("read(%q)", "/containers/another/sparkship_code"+around+"/conf/prod.ini")},
		{"conf", "[read(p) for p in glob.glob('../conf/*.ini')]"},
		{"current", "(up / 'current').resolve()"},
		{"repo/latest", "os.path.realpath('latest')"},
		{"repo/latest", "os.readlink('latest')"},
		{"", "list(up.glob('*.ini'))"},
	} {
		tr.wantStop(path.Join(around, c[0]), "stayed", "-c", head+c[1])
	}
	tr.wantThere("[] False False new", "-c", head+`
import logging.handlers
logging.handlers.RotatingFileHandler(up / "logs/etl.log", backupCount=3).doRollover()
os.path.exists(up / "empty/today") or os.makedirs(up / "empty/today")
(up / "out/new").write_text("new")
print(read("../absent.ini"), os.path.exists("../absent/a"), any((p / ".git").exists() for p in [up, *up.parents]), open("../out/new").read())`)

	// Both ways out work, and only for what they name.
	tr.options.Include, tr.options.Exclude = []string{around + "/site.ini", around + "/conf/prod.ini"}, []string{around + "/out/*"}
	submit()
	if len(tr.image.Notices) > 0 {
		tr.Errorf("warned: %v", tr.image.Notices)
	}
	tr.wantThere("['a'] ['b'] [] []", "-c", head+"print(read(up / 'site.ini'), read('../conf/prod.ini'), read('../conf/absent.ini'), read('../out/absent.ini'))")
	tr.wantStop(around+"/conf/other.ini", "stayed", "-c", head+"read('../conf/other.ini')")
}
