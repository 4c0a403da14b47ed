package elffile

import (
	"bytes"
	"debug/elf"
	"io"
	"iter"
)

// conda builds with a prefix of this length. Installing puts the real one in, and pads each string with the NULs left over.
const placeholderLength = 255

// MovePrefix returns the file as conda would have installed it under another prefix, and whether that differs. Only
// padded strings change, so nothing moves, and paths that a compiler wrote on this host stay as they are.
func MovePrefix(source *io.SectionReader, from, to string) (*io.SectionReader, bool) {
	f, err := parse(source)
	if err != nil {
		return source, false
	}
	moved := overlay{base: source}
	var done uint64
	for _, section := range f.sections() {
		isData := elf.SectionType(section.Type) == elf.SHT_PROGBITS &&
			elf.SectionFlag(section.Flags)&(elf.SHF_ALLOC|elf.SHF_EXECINSTR) == elf.SHF_ALLOC
		if !isData || !f.holds(section.Off, section.Size) {
			continue
		}
		data := f.slice(section.Off, section.Size)
		for at := range occurrences(data, []byte(from)) {
			if offset := section.Off + uint64(at); offset >= done {
				if text := movedString(data, at, from, to); text != nil {
					moved.patches, done = append(moved.patches, patch{offset, text}), offset+uint64(len(text))
				}
			}
		}
	}
	return io.NewSectionReader(moved, 0, source.Size()), len(moved.patches) > 0
}

// movedString returns what replaces the string at an offset and its padding, or nil if that should stay.
func movedString(data io.ReaderAt, at int64, from, to string) []byte {
	window := make([]byte, 16<<10)
	n, _ := data.ReadAt(window, at)
	text, after, _ := bytes.Cut(window[:n], []byte{0})
	padding := bytes.Count(text, []byte(from)) * (placeholderLength - len(from))
	isPadded := padding > 0 && len(after)-len(bytes.TrimLeft(after, "\x00")) >= padding
	// A header's name only ever appears in a message.
	if !isPadded || bytes.HasPrefix(text, []byte(from+"/include/")) {
		return nil
	}
	moved := make([]byte, len(text)+padding)
	copy(moved, bytes.ReplaceAll(text, []byte(from), []byte(to)))
	return moved
}

// occurrences yields the offsets of text, in little memory.
func occurrences(data *io.SectionReader, text []byte) iter.Seq[int64] {
	return func(yield func(int64) bool) {
		const step = 64 << 10
		buffer := make([]byte, min(step, data.Size())+int64(len(text))-1)
		for start := int64(0); start < data.Size(); start += step {
			n, _ := data.ReadAt(buffer, start) // Hashing reports a file that cannot be read.
			for at := 0; ; at++ {
				found := bytes.Index(buffer[at:n], text)
				if found < 0 {
					break
				}
				if at += found; !yield(start + int64(at)) {
					return
				}
			}
		}
	}
}

// overlay reads as base does, but for its patches.
type overlay struct {
	base    io.ReaderAt
	patches []patch
}

func (o overlay) ReadAt(into []byte, offset int64) (int, error) {
	n, err := o.base.ReadAt(into, offset)
	for _, p := range o.patches {
		if at := int64(p.offset) - offset; at < int64(n) && at+int64(len(p.data)) > 0 {
			copy(into[max(at, 0):n], p.data[max(-at, 0):])
		}
	}
	return n, err
}
