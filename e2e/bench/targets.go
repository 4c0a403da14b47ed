package main

import (
	"fmt"
	"slices"
	"strings"
)

const mib = 1 << 20

// A target is one claim of a case. figure gets the summaries of the contenders that needs lists, in that order.
type target struct {
	name, what string
	needs      []string
	figure     func(s []summary) float64
	bound      bound
}

type bound struct {
	relation string
	limit    float64
	unit     string
}

const atLeast, atMost, under = "at least", "at most", "under"

func (b bound) holds(figure float64) bool {
	switch b.relation {
	case atLeast:
		return figure >= b.limit
	case atMost:
		return figure <= b.limit
	}
	return figure < b.limit
}

func (b bound) String() string { return fmt.Sprintf("%s %g%s", b.relation, b.limit, b.unit) }

var targets = []target{
	{"unchanged", "speed-up over default conda-pack, without its `-put`", []string{unchanged, condaPack},
		func(s []summary) float64 { return s[1].Pack / s[0].Wall }, bound{atLeast, 150, "×"}},
	{"unchanged", "time against `find -printf`", []string{unchanged, findPrintf}, timeRatio, bound{atMost, 1.5, "×"}},

	{"shell", "JVMs of a hit on the shell route, beyond 0.1.0's", []string{byShell, oldByShell}, ownExcess, bound{atMost, 0, ""}},

	{"first", "speed-up over default conda-pack and `-put`", []string{first, condaPack}, speedUp, bound{atLeast, 3, "×"}},
	{"first", "speed-up over the fastest conda-pack and `-put`", []string{first, condaPackFast}, speedUp, bound{atLeast, 2.2, "×"}},
	{"first", "size beyond default conda-pack's, the launcher aside", []string{first, condaPack},
		func(s []summary) float64 { return 100 * ((s[0].Uploaded-s[0].Launcher)/s[1].Uploaded - 1) }, bound{atMost, 5, "%"}},

	{"venv", "speed-up over the fastest of venv-pack2, pex and cluster-pack", []string{firstVenv, venvPack, pex, clusterPack},
		speedUp, bound{atLeast, 3, "×"}},

	{"edit", "speed-up over default conda-pack and `-put`", []string{edited, condaPack}, speedUp, bound{atLeast, 40, "×"}},
	{"edit", "bytes uploaded, of conda-pack's", []string{edited, condaPack},
		func(s []summary) float64 { return 100 * s[0].Uploaded / s[1].Uploaded }, bound{under, 1, "%"}},

	{"package", "one added: speed-up over default conda-pack and `-put`", []string{added, condaPack}, speedUp, bound{atLeast, 20, "×"}},
	{"package", "bytes uploaded in the worst run, of conda-pack's", []string{added, condaPack},
		func(s []summary) float64 { return 100 * s[0].MostUploaded / s[1].Uploaded }, bound{under, 5, "%"}},

	{"project", "time that 2,000 files add to a hit", []string{smallProject, unchanged}, millisecondsMore, bound{under, 20, " ms"}},
	{"project", "time that 100,000 files add to a hit", []string{largeProject, unchanged}, millisecondsMore, bound{under, 1000, " ms"}},

	{"spec", "unchanged requirements.txt: time against the unchanged environment", []string{unchangedRequirements, unchanged},
		timeRatio, bound{atMost, 1.5, "×"}},
	{"spec", "unchanged uv.lock: time against the unchanged environment", []string{unchangedLock, unchanged},
		timeRatio, bound{atMost, 1.5, "×"}},

	{"check", "time to report a missing import", []string{missingImport},
		func(s []summary) float64 { return s[0].Wall }, bound{under, 1, " s"}},

	{"run", "time added to a program that never starts Spark", []string{underRun, barePython}, millisecondsMore, bound{under, 20, " ms"}},
	{"run", "unchanged, for a context: time against a submit line", []string{contextUnchanged, unchanged}, timeRatio, bound{atMost, 1.5, "×"}},

	{"jar", "time added to a job that is not Python", []string{jar, standIn}, millisecondsMore, bound{under, 5, " ms"}},

	{"memory", "peak of a first submit", []string{first}, peak, bound{under, 200, " MiB"}},
	// 20 MiB is 1% of the file, and leaves room for the garbage collector's timing.
	{"memory", "growth with a file of 2 GiB", []string{firstLargeFile, first},
		func(s []summary) float64 { return (s[0].Peak - s[1].Peak) / mib }, bound{under, 20, " MiB"}},

	{"tenfold", "peak memory of a first submit", []string{firstTenfold}, peak, bound{under, 200, " MiB"}},
	{"tenfold", "first submit: time against the reference", []string{firstTenfold, first}, timeRatio, bound{atMost, 11, "×"}},
	{"tenfold", "unchanged: time against the reference", []string{unchangedTenfold, unchanged}, timeRatio, bound{atMost, 11, "×"}},

	{"node", "time that assembly adds to a container's first start", []string{firstStart, laterStart}, millisecondsMore, bound{under, 500, " ms"}},
	{"node", "a later start: time beyond this host's", []string{laterStart, hostStart}, percentMore, bound{atMost, 5, "%"}},
	{"node", "`import pandas`: time beyond this host's", []string{nodePandas, hostPandas}, percentMore, bound{atMost, 5, "%"}},
	{"node", "time that the guard adds to `open`", []string{nodeOpen, hostOpen}, ownExcess, bound{under, 1, " µs"}},

	{"yarn", "unchanged: speed-up over `--archives` with a local conda-pack archive", []string{yarnJob, yarnRecipe},
		speedUp, bound{atLeast, 1.5, "×"}},
	{"yarn", "one package added: time beyond an unchanged run's", []string{yarnAdded, yarnJob}, percentMore, bound{atMost, 20, "%"}},
	{"yarn", "on a new node: time beyond 0.1.0's", []string{yarnNewNode, oldNewNode}, percentMore, bound{atMost, 10, "%"}},

	{"bare", "no jars setting, one package added: speed-up over conda-pack and `--archives`", []string{bareAdded, condaPack, bareRecipe},
		func(s []summary) float64 { return (s[1].Pack + s[2].Wall) / s[0].Wall }, bound{atLeast, 3.5, "×"}},
	{"bare", "no jars setting, unchanged: speed-up over plain `spark-submit` with no environment", []string{bareJob, barePlain},
		speedUp, bound{atLeast, 1.6, "×"}},
}

// background lists the contenders that explain a case's figures, though no target judges them.
var background = map[string][]string{
	"first": {emptyPut},
	"venv":  {emptyPut, unchangedVenv},
	"spec":  {unchangedVenv, clusterPackUnchanged},
}

// speedUp compares the first contender with the fastest of the others.
func speedUp(s []summary) float64 {
	fastest := s[1].Wall
	for _, peer := range s[2:] {
		fastest = min(fastest, peer.Wall)
	}
	return fastest / s[0].Wall
}

func timeRatio(s []summary) float64        { return s[0].Wall / s[1].Wall }
func percentMore(s []summary) float64      { return 100 * (timeRatio(s) - 1) }
func millisecondsMore(s []summary) float64 { return 1000 * (s[0].Wall - s[1].Wall) }
func ownExcess(s []summary) float64        { return s[0].Own - s[1].Own }
func peak(s []summary) float64             { return s[0].Peak / mib }

// judge gives no figure if a contender failed: leaving a peer out could only flatter us.
func (t target) judge(r *results) (figure, verdict string) {
	summaries := make([]summary, len(t.needs))
	for i, id := range t.needs {
		m := r.find(id)
		if !m.usable() {
			return "", "**no figure**: " + id + " failed"
		}
		summaries[i] = m.summary()
	}
	value := t.figure(summaries)
	if t.bound.holds(value) {
		return number(value) + t.bound.unit, "met"
	}
	return number(value) + t.bound.unit, "**missed**"
}

func caseNames() []string {
	var names []string
	for _, t := range targets {
		names = append(names, t.name)
	}
	return slices.Compact(names)
}

// contendersFor returns those that the cases need, each once, in the order of a round.
func contendersFor(cases []string) ([]contender, error) {
	var ids []string
	for _, name := range cases {
		if !slices.Contains(caseNames(), name) {
			return nil, fmt.Errorf("no case is named `%s`: choose from %s", name, strings.Join(caseNames(), ", "))
		}
		ids = append(ids, background[name]...)
	}
	for _, t := range targets {
		if slices.Contains(cases, t.name) {
			ids = append(ids, t.needs...)
		}
	}
	return slices.DeleteFunc(slices.Clone(contenders), func(c contender) bool { return !slices.Contains(ids, c.id) }), nil
}
