package statcache

import (
	"encoding/json"
	"path/filepath"
	"time"
)

// Witnesses are the paths that an answer depends on. Any of them may be missing.
type Witnesses struct {
	// Content holds files and directories whose every change matters.
	Content []string
	// Presence holds paths of which it matters only whether they exist.
	Presence []string
}

type memo[T any] struct {
	Value    T
	Content  map[string]Stat
	Presence map[string]bool
}

// Memo returns the answer kept in the file at path if none of its witnesses has changed, and otherwise asks again.
func Memo[T any](path string, ask func() (T, Witnesses, error)) (T, error) {
	var kept memo[T]
	if json.Unmarshal(Load(path), &kept) == nil && kept.holds() {
		return kept.Value, nil
	}
	began := time.Now()
	value, witnesses, err := ask()
	if err != nil {
		return value, err
	}
	fresh := memo[T]{value, map[string]Stat{}, map[string]bool{}}
	for _, witness := range witnesses.Content {
		stat, _ := Of(witness)
		if !stat.settledAt(began) {
			return value, nil
		}
		fresh.Content[witness] = stat
	}
	for _, witness := range witnesses.Presence {
		stat, err := Of(witness)
		if stat.Ctime >= began.UnixNano() {
			return value, nil // it may have appeared after it was looked for
		}
		fresh.Presence[witness] = err == nil
	}
	if body, err := json.Marshal(fresh); err == nil {
		Trim(filepath.Dir(path))
		_ = Store(path, body)
	}
	return value, nil
}

func (m memo[T]) holds() bool {
	for path, was := range m.Content {
		if now, _ := Of(path); now != was {
			return false
		}
	}
	for path, was := range m.Presence {
		if _, err := Of(path); (err == nil) != was {
			return false
		}
	}
	return true
}
