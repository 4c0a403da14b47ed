package statcache

import (
	"encoding/binary"
	"io"
	"maps"
	"slices"
)

// A record is a file's key, these fixed fields, and its notes with their length before them.
const keySize, fixedSize = 8, 2*4 + 4*8 + 32 + 2

// keyOf is the FNV-1a hash of a path, which takes a tenth of its room. Two paths with one key cost a miss and no more,
// since a record counts only for a file with the same inode and times, or the same content.
func keyOf(path string) uint64 {
	key := uint64(14695981039346656037)
	for i := range len(path) {
		key = (key ^ uint64(path[i])) * 1099511628211
	}
	return key
}

func appendRecord(out []byte, f *File, stat Stat) []byte {
	out = binary.LittleEndian.AppendUint64(out, keyOf(f.Path))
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

// records are those of a cache file.
type records struct {
	body []byte
	// at maps a key to where its last record goes on.
	at map[uint64]int
}

// index trusts the lengths, for which the checksum has vouched.
func index(body []byte) records {
	r := records{body, make(map[uint64]int, len(body)/(keySize+fixedSize+4))}
	for at := keySize; at < len(body); at += fixedSize + 4 + len(r.notes(at)) + keySize {
		r.at[binary.LittleEndian.Uint64(body[at-keySize:])] = at
	}
	return r
}

// maxOthers bounds the records that outlive a scan which had no use for them, since every hit must index them.
const maxOthers = 20_000

// copyOthers writes the latest records that are not about files. Jobs that take turns on one environment thus keep
// those of their projects.
func (r records) copyOthers(w io.Writer, files []*File) {
	others := maps.Clone(r.at)
	for _, f := range files {
		delete(others, keyOf(f.Path))
	}
	places := slices.Sorted(maps.Values(others))
	for _, at := range places[max(0, len(places)-maxOthers):] {
		_, _ = w.Write(r.body[at-keySize : at+fixedSize+4+len(r.notes(at))])
	}
}

func (r records) notes(at int) []byte {
	rest := r.body[at+fixedSize:]
	return rest[4 : 4+binary.LittleEndian.Uint32(rest)]
}

func (r records) recall(path string) (f File, ok bool) {
	at, ok := r.at[keyOf(path)]
	if !ok {
		return f, false
	}
	fixed := r.body[at : at+fixedSize]
	number := func(at int) uint64 { return binary.LittleEndian.Uint64(fixed[at:]) }
	f.Stat = Stat{
		Mode: uint32(number(0)), Links: uint32(number(4)),
		Size: int64(number(8)), Mtime: int64(number(16)), Ctime: int64(number(24)), Inode: number(32),
	}
	copy(f.Hash[:], fixed[40:])
	f.Class, f.Disguised, f.notes = Class(fixed[72]), fixed[73] == 1, string(r.notes(at))
	return f, true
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
