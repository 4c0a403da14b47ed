package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

const mib = 1 << 20

// A row is one figure of a case. Its formula gets the summaries of its contenders, in their order.
type row struct {
	name, what string
	formula    formula
	target     target
	contenders []contender
}

type formula struct {
	unit  string
	value func(s []summary) float64
}

// A target is zero for a figure that is only reported.
type target struct {
	relation string
	limit    float64
}

func atLeast(limit float64) target { return target{"at least", limit} }
func atMost(limit float64) target  { return target{"at most", limit} }

var reported target

func (t target) holds(figure float64) bool {
	if t.relation == "at least" {
		return figure >= t.limit
	}
	return figure <= t.limit
}

var (
	// speedUp compares the first contender with the fastest of the others.
	speedUp = formula{"×", func(s []summary) float64 {
		fastest := s[1].Wall
		for _, peer := range s[2:] {
			fastest = min(fastest, peer.Wall)
		}
		return fastest / s[0].Wall
	}}
	// newNodeSpeedUp takes our job on a new node and on a known one, and then the peer's.
	newNodeSpeedUp = formula{"×", func(s []summary) float64 { return (s[2].Wall - s[3].Wall) / (s[0].Wall - s[1].Wall) }}
	// breakEven takes the plain and the compressed form at 10 Gbit/s, and then both at 1. A transfer's time grows with
	// the inverse of the speed, so the difference between the forms is interpolated in that.
	breakEven = formula{" Gbit/s", func(s []summary) float64 {
		fast, slow := s[0].Wall-s[1].Wall, s[2].Wall-s[3].Wall
		if slow <= fast {
			return math.NaN() // The slower link did not favour compression, so the runs were too noisy.
		}
		return 1 / max(0.1+0.9*fast/(fast-slow), 0)
	}}
	timeRatio        = formula{"×", func(s []summary) float64 { return s[0].Wall / s[1].Wall }}
	percentMore      = formula{"%", func(s []summary) float64 { return 100 * (s[0].Wall/s[1].Wall - 1) }}
	millisecondsMore = formula{" ms", func(s []summary) float64 { return 1000 * (s[0].Wall - s[1].Wall) }}
	milliseconds     = formula{" ms", func(s []summary) float64 { return 1000 * s[0].Wall }}
	percentUploaded  = formula{"%", func(s []summary) float64 { return 100 * s[0].MostUploaded / s[1].Uploaded }}
	peakMemory       = formula{" MiB", func(s []summary) float64 { return s[0].Peak / mib }}
)

// rows are in the order of a round. The quick contenders that write come last, as the disk stays busy for a moment.
var rows = slices.Concat(uploadRows(), linkRows(), jobRows(), connectRows(), otherEnvironmentRows(), quickRows())

func newRow(name, what string, f formula, t target, contenders ...contender) row {
	return row{name, what, f, t, contenders}
}

func uploadRows() []row {
	first, condaPack := reference.first(), reference.peerToTarGz()
	overPacking := formula{"×", func(s []summary) float64 { return s[1].Pack / s[0].Wall }}
	largerBy := formula{"%", func(s []summary) float64 { return 100 * ((s[0].Uploaded-s[0].Launcher)/s[1].Uploaded - 1) }}
	return []row{
		newRow("first", "speed-up over the fastest conda-pack and `-put`", speedUp, atLeast(3),
			first, reference.peerToTar(), condaPackFast),
		newRow("first", "speed-up over default conda-pack and `-put`", speedUp, reported, first, condaPack),
		newRow("first", "peak memory", peakMemory, atMost(86), first),
		newRow("first", "with `compress`: speed-up over default conda-pack and `-put`", speedUp, reported,
			firstCompressed, condaPack),
		newRow("first", "with `compress`: size beyond default conda-pack's, the launcher aside", largerBy, atMost(5),
			firstCompressed, condaPack),
		newRow("unchanged", "speed-up over default conda-pack, without its `-put`", overPacking, atLeast(150),
			reference.unchanged(), condaPack),
		newRow("venv", "first upload: speed-up over the fastest of venv-pack2, pex and cluster-pack", speedUp, reported,
			venv.first(), venv.peerToTar(), pex, clusterPack),
	}
}

func (e environment) newNodeAgainst(form string) []contender {
	return []contender{e.onYARN(newNode), e.onYARN(knownNode), e.onYARNWith(form, newNode), e.onYARNWith(tarGz, knownNode)}
}

func linkRows() (all []row) {
	var uploads, nodes []contender
	for _, gbit := range []int{10, 1} {
		first, node := reference.first().behind(gbit), reference.onYARN(newNode).behind(gbit)
		uploads = append(uploads, first, firstCompressed.behind(gbit))
		nodes = append(nodes, node, reference.onYARN(newNode, compress).behind(gbit))
		// A job on a known node fetches no archive, so one speed serves for both.
		all = append(all,
			newRow("link-first", fmt.Sprintf("%d Gbit/s: speed-up over the fastest conda-pack and `-put`", gbit), speedUp,
				reported, first, reference.peerToTar().behind(gbit), condaPackFast.behind(gbit)),
			newRow("link-node", fmt.Sprintf("%d Gbit/s: what a new node adds: speed-up over a `.tar.gz`", gbit),
				newNodeSpeedUp, reported, node, reference.onYARN(knownNode).behind(10),
				reference.onYARNWith(tarGz, newNode).behind(gbit), reference.onYARNWith(tarGz, knownNode).behind(10)))
	}
	all = append(all,
		newRow("link-first", "speed below which `compress` wins", breakEven, reported, uploads...),
		newRow("link-node", "speed below which `compress` wins", breakEven, reported, nodes...))
	slices.SortStableFunc(all, func(a, b row) int { return strings.Compare(a.name, b.name) })
	return all
}

func jobRows() []row {
	known := reference.onYARN(knownNode)
	saving := formula{" ms", func(s []summary) float64 { return 1000 * s[0].Own }}
	overRecipe := formula{"×", func(s []summary) float64 { return (s[1].Pack + s[2].Wall) / s[0].Wall }}
	return []row{
		newRow("new-node", "what it adds to a job: speed-up over a conda-pack `.tar.gz` in HDFS", newNodeSpeedUp,
			atLeast(2), reference.newNodeAgainst(tarGz)...),
		newRow("new-node", "the same, over a plain `.tar`", newNodeSpeedUp, reported, reference.newNodeAgainst(plainTar)...),
		newRow("new-node", "once the node is known: a job's time against that with the archive", timeRatio, atMost(1.1),
			known, reference.onYARNWith(tarGz, knownNode)),
		newRow("standalone", "submit to finish: speed-up over a ready conda-pack `.tar.gz`", speedUp, atLeast(1.8),
			reference.standalone(), reference.standaloneWith(tarGz)),
		newRow("yarn", "unchanged: speed-up over `--archives` with a local conda-pack archive", speedUp, atLeast(1.5),
			known, yarnRecipe),
		newRow("yarn", "one package added: time beyond an unchanged run's", percentMore, atMost(20), yarnAdded, known),
		newRow("bare", "no jars setting, one package added: speed-up over conda-pack and `--archives`", overRecipe,
			atLeast(3.5), bareAdded, reference.peerToTarGz(), bareRecipe),
		newRow("bare", "no jars setting, unchanged: speed-up over plain Spark with no environment", speedUp, reported,
			bareJob, barePlain),
		newRow("outputs", "time to save ten small files of a driver's", saving, atMost(300), yarnOutputs),
	}
}

// otherEnvironmentRows time environments that nothing was tuned to. Each kind of job is a case of its own, since with
// PyTorch each takes about 20 GB of disk.
func otherEnvironmentRows() (all []row) {
	for _, e := range []environment{small, torch} {
		all = append(all,
			newRow(e.tree, "first upload: speed-up over venv-pack2 to a plain tar and `-put`", speedUp, reported,
				e.first(), e.peerToTar()),
			newRow(e.tree, "unchanged", milliseconds, reported, e.unchanged()),
			newRow(e.tree+"-node", "new YARN node, submit to finish: speed-up over a `.tar.gz` in HDFS", speedUp, reported,
				e.onYARN(newNode), e.onYARNWith(tarGz, newNode)),
			newRow(e.tree+"-standalone", "submit to finish: speed-up over a ready `.tar.gz`", speedUp, reported,
				e.standalone(), e.standaloneWith(tarGz)))
	}
	return all
}

func quickRows() []row {
	unchanged, condaPack := reference.unchanged(), reference.peerToTarGz()
	callMore := formula{" µs", func(s []summary) float64 { return s[0].Own - s[1].Own }}
	callRatio := formula{"×", func(s []summary) float64 { return s[0].Own / s[1].Own }}
	return []row{
		newRow("project", "time that 2,000 files add to a hit", millisecondsMore, atMost(20), smallProject, unchanged),
		newRow("project", "time that 100,000 files add to a hit", millisecondsMore, atMost(1000), largeProject, unchanged),
		newRow("source", "unchanged requirements.txt", milliseconds, reported, unchangedRequirements),
		newRow("source", "unchanged uv.lock", milliseconds, reported, unchangedLock),
		newRow("check", "time to report a missing import", milliseconds, atMost(1000), missingImport),
		newRow("run", "time added to a program that never starts Spark", millisecondsMore, atMost(20), underRun, barePython),
		newRow("jar", "time added to a job that is not Python", millisecondsMore, atMost(5), jar, standIn),
		newRow("container", "`import pandas`: time beyond this host's", percentMore, atMost(5), nodePandas, hostPandas),
		newRow("container", "time that the guard adds to `open`", callMore, atMost(5), nodeOpen, hostOpen),
		newRow("container", "`exists` of a missing project file: time against plain Python's", callRatio, atMost(3),
			nodeExists, hostExists),
		newRow("container", "time that assembly adds to the first start", millisecondsMore, atMost(500),
			firstStart, laterStart),
		newRow("edit", "speed-up over default conda-pack and `-put`", speedUp, atLeast(40), edited, condaPack),
		newRow("edit", "bytes uploaded, of conda-pack's", percentUploaded, atMost(1), edited, condaPack),
		newRow("package", "one added: speed-up over default conda-pack and `-put`", speedUp, atLeast(54), added, condaPack),
		newRow("package", "bytes uploaded in the worst run, of conda-pack's", percentUploaded, reported, added, condaPack),
	}
}

// judge returns the row's cells. It gives no figure if a contender failed: leaving a peer out could only flatter us.
func (r row) judge(all *results) (figure, target, verdict string) {
	if r.target != reported {
		target = fmt.Sprintf("%s %g%s", r.target.relation, r.target.limit, r.formula.unit)
	}
	var summaries []summary
	for _, c := range r.contenders {
		m := all.find(c.label)
		if !m.usable() {
			return "", target, "**no figure**: " + c.label + " failed"
		}
		summaries = append(summaries, m.summary())
	}
	value := r.formula.value(summaries)
	switch {
	case math.IsInf(value, 0) || math.IsNaN(value):
		return "", target, "**no figure**: these runs give none"
	case r.target == reported:
	case r.target.holds(value):
		verdict = "met"
	default:
		verdict = "**missed**"
	}
	return number(value) + r.formula.unit, target, verdict
}

func caseNames() []string {
	var names []string
	for _, r := range rows {
		names = append(names, r.name)
	}
	return slices.Compact(names)
}

// contendersFor returns those that the cases need, each once, in the order of a round.
func contendersFor(cases []string) (wanted []contender, err error) {
	for _, name := range cases {
		if !slices.Contains(caseNames(), name) {
			return nil, fmt.Errorf("no case is named `%s`: choose from %s", name, strings.Join(caseNames(), ", "))
		}
	}
	seen := map[string]bool{}
	for _, r := range rows {
		for _, c := range r.contenders {
			if slices.Contains(cases, r.name) && !seen[c.label] {
				seen[c.label] = true
				wanted = append(wanted, c)
			}
		}
	}
	return wanted, nil
}
