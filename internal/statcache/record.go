package statcache

import "encoding/binary"

// A record is a file's path and notes, each with its length before it, and between them these fixed fields.
const fixedSize = 2*4 + 4*8 + 32 + 2

func appendRecord(out []byte, f *File, stat Stat) []byte {
	out = appendString(out, f.Path)
	out = binary.LittleEndian.AppendUint32(out, stat.Mode)
	out = binary.LittleEndian.AppendUint32(out, stat.Links)
	for _, n := range [...]uint64{uint64(stat.Size), uint64(stat.Mtime), uint64(stat.Ctime), stat.Inode} {
		out = binary.LittleEndian.AppendUint64(out, n)
	}
	out = append(out, f.Hash[:]...)
	var disguised byte
	if f.Disguised {
		disguised = 1
	}
	return appendString(append(out, byte(f.Class), disguised), f.notes)
}

// index maps each path to the rest of its record. The checksum has vouched for the lengths.
func index(body string) map[string]string {
	records := make(map[string]string, len(body)/160)
	for body != "" {
		path, record := cutString(body)
		_, body = cutString(record[fixedSize:])
		records[path] = record
	}
	return records
}

func decodeRecord(record string) (f File) {
	var fixed [fixedSize]byte
	copy(fixed[:], record)
	number := func(at int) uint64 { return binary.LittleEndian.Uint64(fixed[at:]) }
	f.Stat = Stat{
		Mode: uint32(number(0)), Links: uint32(number(4)),
		Size: int64(number(8)), Mtime: int64(number(16)), Ctime: int64(number(24)), Inode: number(32),
	}
	copy(f.Hash[:], fixed[40:])
	f.Class, f.Disguised = Class(fixed[72]), fixed[73] == 1
	f.notes, _ = cutString(record[fixedSize:])
	return f
}

func appendString(out []byte, s string) []byte {
	return append(binary.LittleEndian.AppendUint32(out, uint32(len(s))), s...)
}

func cutString(s string) (value, rest string) {
	end := 4 + int(binary.LittleEndian.Uint32([]byte(s[:4])))
	return s[4:end], s[end:]
}

func (f *File) allNotes(yield func(key, value string) bool) {
	for rest := f.notes; rest != ""; {
		var key, value string
		key, rest = cutString(rest)
		if value, rest = cutString(rest); !yield(key, value) {
			return
		}
	}
}

// Note returns what is noted under key about a file that Identify has seen.
func (f *File) Note(key string) (string, bool) {
	for name, value := range f.allNotes {
		if name == key {
			return value, true
		}
	}
	return "", false
}

func (f *File) addNote(key, value string) {
	if _, ok := f.Note(key); !ok {
		f.notes += string(appendString(appendString(nil, key), value))
	}
}
