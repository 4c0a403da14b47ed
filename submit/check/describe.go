package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"sparkship/confgen"
	"sparkship/envpack/importcheck"
	"sparkship/internal/hint"
	"sparkship/submit/choose"
)

const problemsShown = 8

// describe words the problems, with one fix for all that a known package mends. main is the job's `--ship-main`.
func describe(verdict string, problems []importcheck.Problem, main string, choice choose.Choice, wayOut string) error {
	var lines, fixes, packages []string
	for _, p := range problems[:min(len(problems), problemsShown)] {
		lines = append(lines, cause(p, main, choice.Describe()))
		if fix := fixOf(p); fix != "" && !slices.Contains(fixes, fix) {
			fixes = append(fixes, fix)
		}
		if p.Package != "" && !slices.Contains(packages, p.Package) {
			packages = append(packages, p.Package)
		}
	}
	if more := len(problems) - problemsShown; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	if len(packages) > 0 {
		fixes = append(fixes, fmt.Sprintf("install the package, which is probably `%s`, or add it for this job with `--ship-pip %s`",
			strings.Join(packages, "` and `"), shellquote.Join(strings.Join(packages, " "))))
	}
	return hint.Errorf(strings.Join(fixes, "; ")+wayOut, "%s: %s", verdict, strings.Join(lines, "\n"))
}

func cause(p importcheck.Problem, main, environment string) string {
	at := fmt.Sprintf("line %d of `%s`", p.Line, p.File)
	if p.File == "" {
		at = fmt.Sprintf("`%s %s`", confgen.MainOption, main)
	}
	switch {
	case p.Module == "":
		return fmt.Sprintf("%s has a syntax error for the Python of %s: %s", at, environment, p.Syntax)
	case p.Function != "":
		return fmt.Sprintf("%s calls `%s`, which `%s` does not define", at, p.Function, p.Module)
	case lacksMain(p):
		return fmt.Sprintf("%s names a package that has no `__main__.py`", at)
	case p.Own && p.File == "":
		return fmt.Sprintf("%s needs the module `%s`, which the job's own code lacks", at, p.Module)
	case p.Own:
		return fmt.Sprintf("%s imports `%s`, which the job's own package lacks", at, p.Module)
	case p.File == "" && p.Module == main:
		return fmt.Sprintf("%s names no console script or module of %s, and no module of the working directory", at, environment)
	}
	return fmt.Sprintf("%s imports `%s`, which is not in %s", at, p.Module, environment)
}

func lacksMain(p importcheck.Problem) bool {
	return p.File == "" && strings.HasSuffix(p.Module, ".__main__")
}

// fixOf returns "" where a known package is the only fix.
func fixOf(p importcheck.Problem) string {
	switch own, standard := p.Elsewhere, p.Standard; {
	case p.Module == "":
		return "correct the line, or choose the Python that it was written for"
	case p.Function != "":
		return "add that function, or correct its name"
	case lacksMain(p):
		return "add that file, or name a module in the package or a `module:function`"
	case p.Own && p.File == "":
		return "correct the name; a function follows a colon, as in `package.module:function`"
	case p.Own:
		return "add that module, or correct its name"
	case own.Name != "" && own.Dir != "":
		return fmt.Sprintf("for the project's own `%s`, write `%s` and put `%s` on PYTHONPATH", p.Module, own.Name, own.Dir)
	case own.Name != "":
		return fmt.Sprintf("for the project's own `%s`, write `%s`", p.Module, own.Name)
	case own.Dir != "":
		return fmt.Sprintf("for the project's own `%s`, put `%s` on PYTHONPATH", p.Module, own.Dir)
	case p.Package != "":
		return ""
	case p.Module == "distutils":
		return "`distutils` is no part of this Python, but `setuptools` has a copy: install that, or add it with `--ship-pip setuptools`"
	case standard.Since != "":
		return fmt.Sprintf("choose an environment with Python %s or newer, which has `%s`", standard.Since, p.Module)
	case standard.Successor != "":
		return fmt.Sprintf("Python %s removed `%s`: port the code to `%s`", standard.Until, p.Module, standard.Successor)
	case standard.Until != "":
		return fmt.Sprintf("Python %s removed `%s`: do without it, or choose an environment with an older Python", standard.Until, p.Module)
	}
	return "correct the name, or install the package that it comes from, which `--ship-pip PACKAGE` does for this job alone"
}
