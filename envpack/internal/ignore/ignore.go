// Package ignore tells which files git would ignore, and which commit is checked out, with no git program.
package ignore

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"sparkship/internal/disk"
	"sparkship/internal/environ"
)

// Rules are the rules in force in one directory. They never change, so goroutines may share them.
type Rules struct {
	tree *workTree
	// dir leads here from the top of the tree. It is empty or ends in a slash.
	dir string
	// lists has the strongest last.
	lists []*list
	// covered means that a pattern covers this directory or one above it, which no other pattern can undo.
	covered bool
}

type workTree struct {
	top        string
	vars       environ.Vars
	ignoreCase bool
	// index is read only once a pattern has matched.
	index func() index
}

// Open returns the rules of the absolute directory top, with those of a repository above it. With no repository, they
// are what they would be after `git init` in top.
func Open(top string, vars environ.Vars) *Rules {
	top = disk.Resolved(top)
	repo := enclosing(top)
	rules := atTop(repo, vars)
	if below, _ := disk.Below(repo.top, top); below != "" {
		for base := range strings.SplitSeq(below, "/") {
			rules = rules.Enter(base, true)
		}
	}
	return rules
}

// Own returns the rules, or fresh ones for a directory that a repository above ignores whole, as it may a release that
// is deployed there. That says nothing of its files.
func (r *Rules) Own() *Rules {
	if !r.covered {
		return r
	}
	return atTop(repository{top: filepath.Join(r.tree.top, r.dir)}, r.tree.vars)
}

func atTop(repo repository, vars environ.Vars) *Rules {
	config := readConfig(repo, vars)
	r := &Rules{tree: &workTree{repo.top, vars, config.ignoreCase, sync.OnceValue(func() index { return readIndex(repo) })}}
	r.add(read(config.excludesFile))
	r.add(repo.shared("info/exclude"))
	r.add(readIgnoreFile(repo.top))
	return r
}

func (r *Rules) add(text string) {
	if text != "" {
		r.lists = append(slices.Clip(r.lists), parse(r.tree.fold(r.dir), r.tree.fold(text)))
	}
}

// Enter returns the rules of a subdirectory. hasIgnoreFile may be false if it is known to hold no `.gitignore`.
func (r *Rules) Enter(base string, hasIgnoreFile bool) *Rules {
	inner := &Rules{tree: r.tree, dir: r.dir + base + "/", lists: r.lists, covered: r.matches(base, true)}
	if inner.covered && !r.tree.index().has(r.dir+base) {
		return inner
	}
	path := filepath.Join(r.tree.top, inner.dir)
	if repo, ok := repositoryAt(path); ok {
		return atTop(repo, r.tree.vars)
	}
	if hasIgnoreFile {
		inner.add(readIgnoreFile(path))
	}
	return inner
}

// Covers reports whether git ignores an entry of this directory. It ignores nothing that it tracks, and so no
// directory that holds a tracked file: ask about each entry of that.
func (r *Rules) Covers(base string, isDir bool) bool {
	if !r.matches(base, isDir) {
		return false
	}
	tracked := r.tree.index()
	return !tracked.has(r.dir+base) && (!isDir || !tracked.hasBelow(r.dir+base+"/"))
}

func (r *Rules) matches(base string, isDir bool) bool {
	if r.covered {
		return true
	}
	dir, base := r.tree.fold(r.dir), r.tree.fold(base)
	for _, l := range slices.Backward(r.lists) {
		if covered, decided := l.decide(dir, base, isDir); decided {
			return covered
		}
	}
	return false
}

// fold serves a checkout that was copied from macOS or Windows.
func (t *workTree) fold(text string) string {
	if t.ignoreCase {
		return strings.ToLower(text)
	}
	return text
}
