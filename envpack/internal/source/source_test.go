package source

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"sparkship/internal/clock"
	"sparkship/internal/statcache"
)

// A bench is a directory with a Python that counts its starts.
type bench struct {
	*testing.T
	dir    string
	memo   statcache.Dir
	reader Reader
}

func newBench(t *testing.T) *bench {
	b := &bench{T: t, dir: t.TempDir(), memo: statcache.Dir{Path: t.TempDir(), Clock: clock.Ahead(time.Hour)}}
	b.reader.Python = b.write("python", "#!/bin/sh\necho >>\"$0.starts\"\nexec /usr/bin/python3 \"$@\"")
	return b
}

func (b *bench) check(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b *bench) write(name, text string) string {
	path := filepath.Join(b.dir, name)
	b.check(os.MkdirAll(filepath.Dir(path), 0o755))
	b.check(os.WriteFile(path, []byte(text), 0o755))
	return path
}

func (b *bench) wantStarts(want int) {
	b.Helper()
	if starts, _ := os.ReadFile(b.reader.Python + ".starts"); len(starts) != want {
		b.Errorf("Python has started %d times, want %d", len(starts), want)
	}
}

// read writes a module for each text, and reads them all as a new submit would.
func (b *bench) read(texts ...string) []Facts {
	b.reader.Cache = b.memo.Open("files", 2)
	var files []*statcache.File
	for i, text := range texts {
		file := &statcache.File{Path: b.write(fmt.Sprintf("m%d.py", i), text)}
		file.Stat, _ = statcache.Of(file.Path)
		files = append(files, file)
	}
	facts, err := b.reader.Read(b.Context(), files)
	b.check(errors.Join(err, b.reader.Cache.Save()))
	return facts
}

// table reads the first of each pair, and expects describe to give the second.
func table(t *testing.T, describe func(Facts) string, pairs ...[2]string) {
	var texts []string
	for _, pair := range pairs {
		texts = append(texts, pair[0])
	}
	for i, facts := range newBench(t).read(texts...) {
		if got := describe(facts); got != pairs[i][1] {
			t.Errorf("got %q, want %q, from:\n%.300s", got, pairs[i][1], texts[i])
		}
	}
}

func TestImports(t *testing.T) {
	table(t, func(facts Facts) string {
		var words []string
		for _, i := range slices.Concat(facts.Imports, facts.Relative) {
			mark := map[[3]bool]string{{true, true}: "!", {false, true}: "(main)", {false, false, true}: "?"}
			words = append(words, fmt.Sprint(i.Line, ":", strings.Join(append([]string{i.Module}, i.Names...), ","), mark[[3]bool{i.Sure, i.SureInMain, i.Optional}]))
		}
		return strings.Join(words, " ")
	}, [][2]string{
		{"import a.b as c, d\nfrom e.f import (g,\n h)\nfrom .. import i", "1:a.b! 1:d! 2:e.f,g,h! 4:..,i!"},
		{"'''import a'''\n# import b\nx = 'import c'", ""},
		{"try:\n import a\nexcept ImportError:\n import b\nimport c", "2:a? 4:b? 5:c!"},
		{"if x:\n import a\nwith suppress(ImportError):\n import b", "2:a? 4:b?"},
		{"def f():\n import a\nclass C:\n import b", "2:a 4:b!"},
		{"if __name__ == '__main__':\n import a\nelse:\n import b", "2:a(main) 4:b?"},
		{"if done:\n sys.exit()\nimport a", "3:a"},
		{"if bad:\n sys.exit(2)\nimport a", "3:a!"},
		{"def stop():\n raise SystemExit\nimport a\nstop()\nimport b", "3:a! 5:b"},
		{"import_module('a.b')\n__import__(name='c')\nimport_module('.e', 'd')\nimport_module(f'f.g{x}')\nimport_module(x)", "1:a.b 2:c 3:d.e 4:f"},
		{"\ufeffimport a\r\nimport b\r\n", "1:a! 2:b!"},
		{"import a\rimport b\r", "1:a! 2:b!"},
		{"# coding: latin-1\nimport caf\xe9", "2:café!"},
	}...)
}

func TestStrings(t *testing.T) {
	table(t, func(facts Facts) string { return strings.Join(facts.Strings, " ") }, [][2]string{
		{"'doc.txt'\n# 'comment.txt'\ndef f():\n 'doc.txt'\n open('a.txt')", "a.txt"},
		{`HERE / "reports" / f"{name}.sql"`, "reports/*.sql reports"},
		{`os.path.join(here, "conf", env, "a.ini")`, "conf/*/a.ini conf a.ini"},
		{`x = dirname(__file__) + "/../a.txt"`, "../a.txt /../a.txt"},
		{`x = f"{HERE}/q/{a}{b}.sql", "file:///etc/a", "hdfs://n/a", "two\nlines", "/", f"{x}"`, "q/*.sql /etc/a"},
		{`x = "%s.csv" % day, "{}.json".format(day)`, "*.csv %s.csv *.json {}.json"},
	}...)
}

func TestWhatAModuleMayDo(t *testing.T) {
	table(t, func(facts Facts) (words string) {
		for word, holds := range map[string]bool{"file": facts.UsesOwnPath, "path": facts.ChangesPath, "fetch": facts.Fetches, "exit": facts.MayExit, "opaque": facts.Opaque} {
			if holds {
				words += word
			}
		}
		if facts.SyntaxError != nil {
			words += fmt.Sprint(*facts.SyntaxError)
		}
		return words
	}, [][2]string{
		{"", ""},
		{"os.path.join(sys.argv[1], path) # sys.path __file__", ""},
		{"print(__file__)", "file"},
		{"import sys as s\ns.path.append(x)", "path"},
		{"from sys import modules", "path"},
		{"def f(): os.sys.meta_path.append(x)", "path"},
		{"getattr(sys, 'path')", "path"},
		{"sc.addPyFile(x)", "path"},
		{"os.system('python -m pip install x')", "fetch"},
		{"def f(): sys.exit(0)", "exit"},
		{"if __name__ == '__main__': sys.exit(main())", ""},
		{"x = 1\nreturn x", "{2 'return' outside function}"},
		{"#" + strings.Repeat(" ", maxSize), "opaque"},
		{"x = " + strings.Repeat("'a' + ", 500) + "__file__", "file"},
	}...)
}

func TestPythonStartsOnlyForNewContent(t *testing.T) {
	b := newBench(t)
	b.write("ast.py", "raise SystemExit('the job has run')")
	b.reader.Environ = []string{"PYTHONPATH=" + b.dir}
	t.Chdir(b.dir)
	texts := slices.Repeat([]string{"import a"}, batchSize+1)
	first := b.read(texts...)
	b.wantStarts(2)
	if diff := cmp.Diff(first, b.read(texts...)); diff != "" {
		t.Error(diff)
	}
	b.wantStarts(2)
	if facts := b.read("import b", "import a"); facts[0].Imports[0].Module != "b" || facts[1].Imports[0].Module != "a" {
		t.Errorf("after an edit: %v", facts)
	}
	b.wantStarts(3)
}
