package prefix

import (
	"bytes"
	"cmp"
	"io"
	"path"
	"slices"
	"strings"
	"sync"

	"sparkship/envpack/internal/adapt"
)

// A Move says that a directory of this host, as files spell it, becomes a directory of the tree.
type Move struct{ From, To string }

func (m Move) neutral() string { return path.Join(adapt.Placeholder, m.To) }

// isShort is true of a directory such as `/env`, which is also the end of many other paths.
func (m Move) isShort() bool { return strings.Count(m.From, "/") == 1 }

type match struct {
	Move
	at int64
}

func (m match) end() int64 { return m.at + int64(len(m.From)) }

const step = 256 << 10

var buffers = sync.Pool{New: func() any { return new([step + 4096]byte) }}

// find returns where the moves' directories are spelt, in order, and in little memory. Of two that overlap, the first
// and then the longer wins.
func find(source io.ReaderAt, size int64, moves []Move) ([]match, error) {
	buffer := buffers.Get().(*[step + 4096]byte)
	defer buffers.Put(buffer)
	var all []match
	for start := int64(0); start < size; start += step {
		n, err := source.ReadAt(buffer[:], start)
		if err != nil && err != io.EOF {
			return nil, err
		}
		for _, move := range moves {
			for at := 0; ; at++ {
				found := bytes.Index(buffer[at:n], []byte(move.From))
				if at += found; found < 0 || at >= step {
					break
				}
				all = append(all, match{move, start + int64(at)})
			}
		}
	}
	slices.SortFunc(all, func(a, b match) int { return cmp.Or(cmp.Compare(a.at, b.at), len(b.From)-len(a.From)) })
	var apart []match
	for _, m := range all {
		if len(apart) == 0 || m.at >= apart[len(apart)-1].end() {
			apart = append(apart, m)
		}
	}
	return apart, nil
}

func findIn(text []byte, moves []Move) []match {
	matches, _ := find(bytes.NewReader(text), int64(len(text)), moves) // Memory can always be read.
	return matches
}

// replace puts the placeholder in place of matches.
func replace(text []byte, matches []match) []byte {
	var changed []byte
	var done int64
	for _, m := range matches {
		changed = append(append(changed, text[done:m.at]...), m.neutral()...)
		done = m.end()
	}
	return append(changed, text[done:]...)
}

// neutralText replaces the directories wherever they begin a path.
func neutralText(text []byte, moves []Move) []byte {
	return replace(text, slices.DeleteFunc(findIn(text, moves), func(m match) bool { return !m.beginsPath(text[:m.at], text[m.end():]) }))
}

func isNamePart(c byte) bool {
	return c >= 0x80 || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || strings.IndexByte("._-+~", c) >= 0
}

// beginsPath tells the directory from a part of another path, such as `/usr/bin/env` or `/env2` for `/env`.
func (m Move) beginsPath(before, after []byte) bool {
	if len(after) > 0 && isNamePart(after[0]) {
		return false
	}
	start := len(before)
	for start > 0 && isNamePart(before[start-1]) {
		start--
	}
	word, before := before[start:], before[:start]
	ends := func(text string) bool { return bytes.HasSuffix(before, []byte(text)) }
	switch {
	case len(word) == 0: // but not a URL's host, or what follows `${HOME}`
		return !ends(":/") && (!m.isShort() || !ends("}") && !ends(")"))
	case word[0] == '-': // as in `-I/env/include`
		return !ends("/")
	}
	// as in `\n/env`, or a build's `./opt/envs/etl`
	return len(word) == 1 && ends(`\`) || strings.Count(m.From, "/") > 2 && !ends("/") && !ends("$") && word[0] != '~'
}
