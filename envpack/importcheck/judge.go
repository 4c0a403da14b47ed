package importcheck

import (
	"context"
	"slices"
	"strings"

	"sparkship/envpack/internal/probe"
	"sparkship/envpack/internal/source"
)

// certainty says whether a piece of code runs, and whether its failure would end the job.
type certainty int

const (
	optional certainty = iota + 1
	possible
	sure
)

// A finding is a problem, with what had happened when the trace met it.
type finding struct {
	Problem
	statement source.Import
	certainty certainty
	// askable means that looking for the module runs no package's code.
	askable bool
	past    past
}

// past is what a program may have done up to some point.
type past struct {
	// doubt means that from here on anything may be importable, or that the program may have ended.
	doubt bool
	// risky means that there is a function which would raise that doubt, and called that anything has been called.
	risky, called bool
	// libraries are the installed modules that have loaded. The first usedLibraries of them did so before a call.
	libraries     []*module
	usedLibraries int
}

func (p *past) add(effects source.Effects) {
	p.risky = p.risky || effects.Fetches
	p.doubt = p.doubt || effects.ChangesPath || p.risky && effects.Calls
	if effects.Calls {
		p.called, p.usedLibraries = true, len(p.libraries)
	}
}

// A trace follows a program's imports in the order in which they would run.
type trace struct {
	*program
	past past
	// running is the module whose `__name__` is `__main__`.
	running  *module
	visited  map[*module]certainty
	findings []finding
}

func (t *trace) visit(m *module, how certainty) {
	if m.rival {
		how = min(how, possible)
	}
	before := t.visited[m]
	if before >= how {
		return
	}
	t.visited[m] = how
	switch {
	case m.origin == unseen:
		t.past.doubt = true
	case m.origin == installed && before == 0:
		t.past.libraries = append(t.past.libraries, m)
	case m.origin == own && m.file != "":
		t.run(m, how)
	}
}

func (t *trace) run(m *module, how certainty) {
	facts := t.facts[m.file]
	if broken := facts.SyntaxError; broken != nil {
		t.findings = append(t.findings, finding{Problem: Problem{File: m.file, Line: broken.Line, Syntax: broken.Message}, certainty: how, past: t.past})
		return
	}
	for _, statement := range t.imports(m) {
		t.past.add(statement.Before)
		switch {
		case statement.Optional:
			t.follow(m, statement, optional)
		case statement.Sure || statement.SureInMain && m == t.running:
			t.follow(m, statement, how)
		default:
			t.follow(m, statement, min(how, possible))
		}
	}
	t.past.risky = t.past.risky || facts.MayExit
	t.past.doubt = t.past.doubt || facts.Opaque
	t.past.add(facts.Effects)
}

func (t *trace) follow(from *module, statement source.Import, how certainty) {
	chain, missing := t.resolve(statement.Module)
	for _, m := range chain {
		if t.visit(m, how); m.rival {
			how = min(how, possible)
		}
	}
	if missing != "" {
		hasCode := slices.ContainsFunc(chain, func(m *module) bool { return m.file != "" })
		problem := Problem{File: from.file, Line: statement.Line, Module: missing, Own: len(chain) > 0 && chain[0].origin == own}
		t.findings = append(t.findings, finding{problem, statement, how, !hasCode, t.past})
	}
	for _, m := range t.submodules(statement) {
		if parent := chain[len(chain)-1]; t.visited[m] < how && parent != from && m.origin == own && mayHide(parent, m) {
			t.visit(m, min(how, possible))
		} else {
			t.visit(m, how)
		}
	}
}

func (p *program) judge(ctx context.Context, python probe.Interpreter) (report Report, err error) {
	t := trace{program: p, running: p.main(), visited: map[*module]certainty{}}
	if p.facts[p.Script].SyntaxError == nil {
		t.past.doubt = p.blind || activationSetsPath(python) || p.search("sitecustomize", p.ownPlaces()) != nil
	}
	t.run(t.running, sure)
	// An entry's package may import it before it runs as the main module, so those are two passes.
	if m := p.find(p.entry.module); p.entry.module != "" && p.entry.function == "" && m != nil && m.origin == own && m.file != "" {
		t.running = m
		t.run(m, t.visited[m])
	}
	if p.lacksFunction() {
		t.findings = append(t.findings, finding{Problem: Problem{Module: p.entry.module, Function: p.entry.function}, certainty: sure, past: t.past})
	}
	findings := slices.DeleteFunc(t.findings, func(f finding) bool { return f.certainty == optional })

	var names, served []string
	for _, f := range findings {
		if f.askable && !slices.Contains(names, f.Module) {
			names = append(names, f.Module)
		}
	}
	if len(names) > 0 {
		if served, err = importable(ctx, p.Host, python, names); err != nil {
			return report, err
		}
	}
	suspects := libraries{}
	for _, f := range findings {
		switch {
		case slices.Contains(served, f.Module):
		case f.certainty == sure && !f.past.doubt && !p.maySupply(f, suspects):
			report.Fatal = addOnce(report.Fatal, p.explain(f))
		case f.Module == "" || !p.onAddedPath(ctx, f.Module):
			report.Possible = addOnce(report.Possible, p.explain(f))
		}
	}
	if len(report.Fatal) > 0 {
		report.Possible = nil
	}
	return report, ctx.Err()
}

// explain adds what is known of a missing module.
func (p *program) explain(f finding) []Problem {
	if f.Module == "" || f.Function != "" {
		return []Problem{f.Problem}
	}
	if !strings.Contains(f.Module, ".") {
		f.Elsewhere, f.Standard = p.elsewhere(f.Module), standardOf(f.Module)
	} else if f.Own && f.askable { // A directory of data may have a namespace's name.
		f.Own = slices.ContainsFunc(p.modules[f.Module[:strings.LastIndexByte(f.Module, '.')]].places, holdsPython)
	}
	return wanted(f.Problem, f.statement)
}

func addOnce(problems, more []Problem) []Problem {
	for _, problem := range more {
		if !slices.ContainsFunc(problems, func(p Problem) bool { return p == problem || p.Module != "" && p.Module == problem.Module }) {
			problems = append(problems, problem)
		}
	}
	return problems
}
