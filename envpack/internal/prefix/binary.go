package prefix

import (
	"bytes"
	"io"
	"path"
	"slices"
	"strings"

	"sparkship/envpack/internal/adapt"
	"sparkship/envpack/internal/elffile"
)

// conda builds with a prefix of this length. Installing puts the real one in, and pads each string with the NULs left over.
const condaPrefixLength = 255

// A spot is a place in a binary that names the environment.
type spot struct {
	adapt.Spot
	// Idle is set if no program would open that path, so that a node need not copy the file for its sake.
	Idle bool `json:",omitempty"`
}

// spotsOf takes any padded string, since conda put it there. Of other strings it takes only those in a program's data:
// any other format may have a checksum.
func spotsOf(name string, source *io.SectionReader, matches []match, moves []Move) (spots []spot) {
	isData := elffile.DataOf(source)
	// A static library is only linked against, and terminfo names only the tab stops of hardware terminals.
	idleFile := path.Ext(name) == ".a" || path.Ext(name) == ".o" || strings.Contains(name, "share/terminfo/")
	var done int64
	window := make([]byte, 64<<10)
	for _, m := range matches {
		if m.at < done {
			continue
		}
		lead := min(m.at, 64)
		n, _ := source.ReadAt(window, m.at-lead) // It has just been read.
		text, after, _ := bytes.Cut(window[lead:max(int64(n), lead)], []byte{0})
		idle := idleFile || isData != nil && !isData(m.at) || isSourceName(text)

		padding := 0
		for _, each := range findIn(text, moves) {
			padding += condaPrefixLength - len(each.From)
		}
		switch {
		case padding > 0 && len(after)-len(bytes.TrimLeft(after, "\x00")) >= padding:
			room := len(text) + padding
			spots, done = append(spots, spot{adapt.Spot{At: m.at, Room: room, Padded: true}, idle}), m.at+int64(room)
		case isData != nil && !idle && len(text) >= len(m.From) && m.beginsPath(tail(window[:lead]), text[len(m.From):]):
			spots = append(spots, spot{Spot: exactSpot(m, string(text))})
		}
	}
	return spots
}

// tail returns the part of a string that lies before an offset, given all the bytes there.
func tail(before []byte) []byte {
	start := len(before)
	for start > 0 && ' ' <= before[start-1] && before[start-1] <= '~' {
		start--
	}
	// What is not a path or a variable may be the end of a number, or of a string that needs no NUL.
	if !bytes.ContainsAny(before[start:], "/$~") {
		return nil
	}
	return before[start:]
}

// exactSpot takes in the directories below a prefix that leaves no room for another name.
func exactSpot(m match, text string) adapt.Spot {
	room := len(m.From)
	for room < adapt.ShortestName && strings.HasPrefix(text[room:], "/") {
		next := strings.IndexAny(text[room+1:], "/:% ")
		if next < 0 || text[room+1+next] != '/' {
			break
		}
		room += 1 + next
	}
	return adapt.Spot{At: m.at, Room: room, Dir: strings.TrimPrefix(m.To+text[len(m.From):room], "/")}
}

// isSourceName knows the names that compilers leave for the messages of failed assertions.
func isSourceName(text []byte) bool {
	return !bytes.ContainsAny(text, " :") &&
		slices.Contains([]string{".h", ".hh", ".hpp", ".hxx", ".inl", ".ipp", ".tcc", ".c", ".cc", ".cpp", ".pxd", ".pyx"}, path.Ext(string(text)))
}

// overlay reads as base does, but with the placeholder in its padded spots.
type overlay struct {
	base  io.ReaderAt
	spots []spot
	moves []Move
}

func (o overlay) ReadAt(into []byte, offset int64) (int, error) {
	n, err := o.base.ReadAt(into, offset)
	for _, s := range o.spots {
		if at := s.At - offset; s.Padded && at < int64(n) && at+int64(s.Room) > 0 {
			content, err := s.Changed(o.base, func(text []byte) []byte { return replace(text, findIn(text, o.moves)) })
			if err != nil {
				return 0, err
			}
			copy(into[max(at, 0):n], content[max(-at, 0):])
		}
	}
	return n, err
}
