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

	{"first", "speed-up over default conda-pack and `-put`", []string{first, condaPack}, speedUp, bound{atLeast, 3, "×"}},
	{"first", "speed-up over the fastest conda-pack and `-put`", []string{first, condaPackFast}, speedUp, bound{atLeast, 2, "×"}},
	{"first", "archive's growth over default conda-pack's", []string{first, condaPack},
		func(s []summary) float64 { return 100 * (s[0].Uploaded/s[1].Uploaded - 1) }, bound{atMost, 5, "%"}},

	{"venv", "speed-up over the fastest of venv-pack2, pex and cluster-pack", []string{firstVenv, venvPack, pex, clusterPack},
		speedUp, bound{atLeast, 3, "×"}},

	{"edit", "speed-up over default conda-pack and `-put`", []string{edited, condaPack}, speedUp, bound{atLeast, 40, "×"}},
	{"edit", "bytes uploaded, of conda-pack's", []string{edited, condaPack},
		func(s []summary) float64 { return 100 * s[0].Uploaded / s[1].Uploaded }, bound{under, 1, "%"}},

	{"spec", "unchanged requirements.txt: time against the unchanged environment", []string{unchangedRequirements, unchanged},
		timeRatio, bound{atMost, 1.5, "×"}},
	{"spec", "unchanged uv.lock: time against the unchanged environment", []string{unchangedLock, unchanged},
		timeRatio, bound{atMost, 1.5, "×"}},

	{"check", "time to report a missing import", []string{missingImport},
		func(s []summary) float64 { return s[0].Wall }, bound{under, 1, " s"}},

	{"run", "time added to a program that never starts Spark", []string{underRun, barePython},
		func(s []summary) float64 { return 1000 * (s[0].Wall - s[1].Wall) }, bound{under, 20, " ms"}},
	{"run", "unchanged, for a context: time against a submit line", []string{contextUnchanged, unchanged}, timeRatio, bound{atMost, 1.5, "×"}},

	{"jar", "time added to a job that is not Python", []string{jar, standIn},
		func(s []summary) float64 { return 1000 * (s[0].Wall - s[1].Wall) }, bound{under, 5, " ms"}},

	{"memory", "peak of a first submit", []string{first},
		func(s []summary) float64 { return s[0].Peak / mib }, bound{under, 200, " MiB"}},
	// 20 MiB is 1% of the file, and leaves room for the garbage collector's timing.
	{"memory", "growth with a file of 2 GiB", []string{firstLargeFile, first},
		func(s []summary) float64 { return (s[0].Peak - s[1].Peak) / mib }, bound{under, 20, " MiB"}},

	{"tenfold", "first submit: time against the reference", []string{firstTenfold, first}, timeRatio, bound{atMost, 11, "×"}},
	{"tenfold", "unchanged: time against the reference", []string{unchangedTenfold, unchanged}, timeRatio, bound{atMost, 11, "×"}},

	{"yarn", "second run: speed-up over `--archives` with a local conda-pack archive", []string{yarnJob, yarnRecipe},
		speedUp, bound{atLeast, 1.5, "×"}},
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

func timeRatio(s []summary) float64 { return s[0].Wall / s[1].Wall }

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
