// Package prefix finds where an environment's files name its directory on this host, and puts a placeholder there.
// Its content then no longer depends on where it lies, and a node can write its own path in.
package prefix

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"sync"

	"sparkship/envpack/internal/adapt"
	"sparkship/envpack/internal/rewrite"
	"sparkship/envpack/internal/tree"
	"sparkship/internal/disk"
	"sparkship/internal/hint"
	"sparkship/internal/statcache"
)

// A text file is changed in memory. A larger one is data.
const maxText = 32 << 20

// finding is what one file holds.
type finding struct {
	Text   bool          `json:",omitempty"`
	Script *adapt.Script `json:",omitempty"`
	Spots  []spot        `json:",omitempty"`
	// Stuck is set if some mention has to stay.
	Stuck bool `json:",omitempty"`
}

type search struct {
	moves    []Move
	key      string
	pristine func() Hashes
}

// Neutralize edits the files that name one of the moves' directories, and returns what a node must do to them.
// sites are the site directories on this host. The tree's other edits must have been made.
func Neutralize(ctx context.Context, t *tree.Tree, moves []Move, sites []string) (plan adapt.Plan, err error) {
	sum := sha256.Sum256(fmt.Append(nil, moves))
	s := search{moves, fmt.Sprintf("in %x", sum[:6]), sync.OnceValue(func() Hashes { return pristine(moves, sites) })}
	var files []*tree.Entry
	for e := range t.All() {
		switch {
		case e.Kind != tree.File:
		case e.Source.Path == "":
			if neutral := string(neutralText([]byte(e.Text), moves)); neutral != e.Text {
				e.Text, plan.Texts = neutral, append(plan.Texts, e.Name)
			}
		case isMoved(e) || slices.ContainsFunc(moves, func(m Move) bool { return disk.Within(m.From, e.Source.Path) }):
			files = append(files, e)
		}
	}
	if err := t.Identify(ctx); err != nil {
		return plan, err
	}
	var planning sync.Mutex
	var changed []string
	err = statcache.Each(ctx, t.Workers, files, func(ctx context.Context, e *tree.Entry) error {
		found, err := s.examine(ctx, t.Cache, e)
		if found == nil || err != nil {
			return err
		}
		planning.Lock()
		defer planning.Unlock()
		if s.apply(e, *found, &plan) {
			changed = append(changed, e.Name)
		}
		if found.Stuck {
			t.Notice(hint.Errorf("if the job needs that path, keep the file small, and the environment in a directory with a longer name",
				"`%s` names the environment's path on this host, and a node's cannot be written in its place", e.Source.Path))
		}
		return nil
	})
	slices.Sort(plan.Texts)
	slices.SortFunc(plan.Scripts, func(a, b adapt.Script) int { return cmp.Compare(a.Name, b.Name) })
	slices.SortFunc(plan.Binaries, func(a, b adapt.Binary) int { return cmp.Compare(a.Name, b.Name) })
	forgetHashes(files, changed)
	return plan, err
}

// isMoved reports whether a script has been given another first line.
func isMoved(e *tree.Entry) bool { return e.Source.Class == statcache.Script && e.Edit != nil }

// examine returns nil for a file that does not name the environment.
func (s search) examine(ctx context.Context, cache *statcache.Cache, e *tree.Entry) (*finding, error) {
	key := s.key
	if e.Edit != nil {
		key += e.Edit.Key
	}
	note, err := cache.Note(ctx, &e.Source, key, func(source *io.SectionReader) (string, error) {
		found, err := s.read(e, source)
		if note, _ := json.Marshal(found); string(note) != "{}" {
			return string(note), err
		}
		return "", err
	})
	if note == "" || err != nil {
		return nil, err
	}
	var found finding
	return &found, json.Unmarshal([]byte(note), &found)
}

func (s search) read(e *tree.Entry, source *io.SectionReader) (found finding, err error) {
	if isMoved(e) {
		found.Script = s.script(e.Name, rewrite.ReadShebang(source))
	}
	matches, err := find(source, source.Size(), s.moves)
	if len(matches) == 0 || err != nil || !isMoved(e) && s.pristine()[e.Source.Hash] {
		return found, err
	}
	if !isText(source) {
		spots := spotsOf(e.Name, source, matches, s.moves)
		found.Spots = slices.DeleteFunc(slices.Clone(spots), func(s spot) bool { return s.Room < adapt.ShortestName })
		found.Stuck = len(found.Spots) < len(spots)
		return found, nil
	}
	if found.Stuck = source.Size() > maxText; found.Stuck {
		return found, nil
	}
	text, err := edited(e.Edit, source)
	found.Text = bytes.Contains(neutralText(text, s.moves), []byte(adapt.Placeholder))
	return found, err
}

func (s search) script(name string, shebang rewrite.Shebang) *adapt.Script {
	script := adapt.Script{Command: string(neutralText([]byte(shebang.Interpreter), s.moves))}
	if rewrite.IsPythonName(path.Base(shebang.Interpreter)) {
		script = adapt.Script{Command: adapt.Placeholder + "/bin/python", Optional: true}
	} else if path.Base(shebang.Interpreter) == shebang.Interpreter && len(s.moves) > 0 { // conda's way with a long path; its move is the first
		script.Command = path.Join(s.moves[0].neutral(), "bin", shebang.Interpreter)
	}
	isModule := path.Ext(name) == ".py" && path.Base(path.Dir(name)) != "bin"
	if isModule || !strings.HasPrefix(script.Command, adapt.Placeholder) {
		return nil
	}
	// The kernel passes all that follows as one argument.
	if !strings.Contains(shebang.Flags, " ") {
		script.Command = strings.TrimSpace(script.Command + " " + string(neutralText([]byte(shebang.Flags), s.moves)))
	} else if script.Optional {
		return nil
	}
	return &script
}

func isText(source *io.SectionReader) bool {
	buffer := buffers.Get().(*[step + 4096]byte)
	defer buffers.Put(buffer)
	for at := int64(0); at < min(source.Size(), maxText); at += int64(len(buffer)) {
		if n, _ := source.ReadAt(buffer[:], at); bytes.IndexByte(buffer[:n], 0) >= 0 {
			return false
		}
	}
	return true
}

func edited(edit *tree.Edit, source *io.SectionReader) ([]byte, error) {
	if edit == nil {
		return io.ReadAll(source)
	}
	content, err := edit.Apply(source)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(content)
}

// apply edits a file and adds it to the plan. It reports whether the file differs from the installer's record of it.
func (s search) apply(e *tree.Entry, found finding, plan *adapt.Plan) bool {
	if found.Script != nil {
		found.Script.Name = e.Name
		plan.Scripts = append(plan.Scripts, *found.Script)
	}
	if earlier := e.Edit; found.Text {
		plan.Texts = append(plan.Texts, e.Name)
		e.Edit = &tree.Edit{Key: s.key, Apply: func(source *io.SectionReader) (io.Reader, error) {
			text, err := edited(earlier, source)
			return bytes.NewReader(neutralText(text, s.moves)), err
		}}
		if earlier != nil {
			e.Edit.Key += earlier.Key
		}
	}
	if found.Spots == nil {
		return found.Text
	}
	e.Edit = e.Edit.After(s.key, func(source *io.SectionReader) *io.SectionReader {
		return io.NewSectionReader(overlay{source, found.Spots, s.moves}, 0, source.Size())
	})
	binary := adapt.Binary{Name: e.Name}
	for _, spot := range found.Spots {
		if !spot.Idle {
			binary.Spots = append(binary.Spots, spot.Spot)
		}
	}
	if binary.Spots != nil {
		plan.Binaries = append(plan.Binaries, binary)
	}
	return true
}

// forgetHashes takes the hashes of changed files out of the RECORDs, where they would depend on the prefix.
func forgetHashes(files []*tree.Entry, changed []string) {
	slices.Sort(changed)
	edits := map[string]*tree.Edit{}
	for _, e := range files {
		distInfo, ok := strings.CutSuffix(e.Name, ".dist-info/RECORD")
		if !ok || slices.Contains(changed, e.Name) {
			continue
		}
		site := path.Dir(distInfo)
		if edits[site] == nil {
			var names []string
			for _, name := range changed {
				if rest, ok := disk.Below(site, name); ok {
					names = append(names, rest)
				}
			}
			edits[site] = rewrite.Record(names...)
		}
		e.Edit = edits[site]
	}
}
