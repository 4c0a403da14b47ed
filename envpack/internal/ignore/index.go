package ignore

import (
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strings"
)

// An index holds the paths that git tracks. The format is in gitformat-index(5).
type index struct {
	// names is sorted.
	names []string
	// overlooked has the files that are marked assume-unchanged or skip-worktree.
	overlooked []string
}

func (x index) has(name string) bool {
	_, found := slices.BinarySearch(x.names, name)
	return found
}

func (x index) hasBelow(dir string) bool {
	at, _ := slices.BinarySearch(x.names, dir)
	return at < len(x.names) && strings.HasPrefix(x.names[at], dir)
}

// readIndex takes a damaged index for one that tracks nothing, so that more stays behind, not less.
func readIndex(repo repository) index {
	hashSize := 20
	if strings.Contains(repo.shared("config"), "objectformat = sha256") {
		hashSize = 32
	}
	x, link := parseIndex(repo.own("index"), hashSize)
	if link.rest == "" {
		return x
	}
	// A split index holds only what differs from a shared one. An entry that replaces another has no name.
	shared, _ := parseIndex(repo.own("sharedindex."+hex.EncodeToString([]byte(link.take(hashSize)))), hashSize)
	link.eachBit(len(shared.names), func(deleted int) { shared.names[deleted] = "" })
	x.names, x.overlooked = append(x.names, shared.names...), append(x.overlooked, shared.overlooked...)
	slices.Sort(x.names)
	return x
}

func parseIndex(data string, hashSize int) (x index, link cursor) {
	const assumeUnchanged, extended, skipWorktree = 0x8000, 0x4000, 0x4000
	c := cursor{rest: data}
	if c.take(4) != "DIRC" {
		return index{}, cursor{}
	}
	version, name := c.number(4), ""
	for count := c.number(4); count > 0 && !c.short; count-- {
		start := len(c.rest)
		c.take(40 + hashSize)
		flags := c.number(2)
		overlooked := flags&extended != 0 && c.number(2)&skipWorktree != 0 || flags&assumeUnchanged != 0
		if version == 4 { // A name is the start of the one before it, and a new end.
			name = name[:max(0, len(name)-c.varint())] + c.text()
		} else {
			name = c.text()
			c.take((len(c.rest) - start) & 7)
		}
		if x.names = append(x.names, name); overlooked {
			x.overlooked = append(x.overlooked, name)
		}
	}
	for len(c.rest) > hashSize && !c.short {
		if kind, body := c.take(4), c.take(int(c.number(4))); kind == "link" {
			link.rest = body
		}
	}
	if c.short {
		return index{}, cursor{}
	}
	return x, link
}

// A cursor reads big-endian data. Past the end it gives zeros, and is marked short.
type cursor struct {
	rest  string
	short bool
}

func (c *cursor) take(n int) (taken string) {
	if n < 0 || n > len(c.rest) {
		c.rest, c.short = "", true
		return ""
	}
	taken, c.rest = c.rest[:n], c.rest[n:]
	return taken
}

func (c *cursor) text() string {
	defer c.take(1)
	return c.take(strings.IndexByte(c.rest, 0))
}

func (c *cursor) number(size int) uint64 {
	var padded [8]byte
	copy(padded[8-size:], c.take(size))
	return binary.BigEndian.Uint64(padded[:])
}

func (c *cursor) varint() int {
	value := 0
	for range 4 {
		b := int(c.number(1))
		if value += b & 0x7f; b < 0x80 {
			break
		}
		value = (value + 1) << 7
	}
	return value
}

// eachBit visits the set bits below limit of an EWAH bitmap, in which each marker word stands for a run of equal words
// and counts the plain words that follow it.
func (c *cursor) eachBit(limit int, visit func(int)) {
	c.take(4)
	words := cursor{rest: c.take(8 * int(c.number(4)))}
	at := 0
	expand := func(word uint64) {
		for end := min(at+64, limit); at < end; at, word = at+1, word>>1 {
			if word&1 != 0 {
				visit(at)
			}
		}
	}
	for words.rest != "" {
		marker := words.number(8)
		for run := uint32(marker >> 1); run > 0 && at < limit; run-- {
			expand(-(marker & 1))
		}
		for plain := marker >> 33; plain > 0 && at < limit; plain-- {
			expand(words.number(8))
		}
	}
}
