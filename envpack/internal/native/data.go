package native

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"path"
	"slices"
	"strings"

	"sparkship/envpack/internal/adapt"
	"sparkship/envpack/internal/elffile"
	"sparkship/envpack/internal/tree"
	"sparkship/internal/disk"
	"sparkship/internal/statcache"
)

// HostDir holds the data of this host's libraries, under their paths on this host.
const HostDir = ".sparkship/host"

// A namedPath is an absolute path that is compiled into a file, alone or in a list.
type namedPath struct {
	At   int64
	Path string
}

func pathsIn(source *io.SectionReader) (paths []namedPath, err error) {
	isData := elffile.DataOf(source)
	reader := bufio.NewReaderSize(io.NewSectionReader(source, 0, source.Size()), 64<<10)
	var word []byte
	for at := int64(0); err == nil; at++ {
		var c byte
		if c, err = reader.ReadByte(); ' ' < c && c <= '~' && c != ':' {
			word = append(word[:min(len(word), 4096)], c)
			continue
		}
		if start := at - int64(len(word)); len(word) >= adapt.ShortestName && len(word) < 4096 && word[0] == '/' && (isData == nil || isData(start)) {
			paths = append(paths, namedPath{start, string(word)})
		}
		word = word[:0]
	}
	if err == io.EOF {
		err = nil
	}
	return paths, err
}

func namedPaths(ctx context.Context, t *tree.Tree, e *tree.Entry) (paths []namedPath, err error) {
	err = decodeNote(ctx, t, e, "paths", func(source *io.SectionReader) (string, error) {
		paths, err := pathsIn(source)
		note, _ := json.Marshal(paths)
		return string(note), err
	}, &paths)
	return paths, err
}

func decodeNote(ctx context.Context, t *tree.Tree, e *tree.Entry, key string, derive func(*io.SectionReader) (string, error), into any) error {
	note, err := t.Cache.Note(ctx, &e.Source, key, derive)
	if err != nil {
		return err
	}
	return json.Unmarshal([]byte(note), into)
}

func sizeOf(path string) int64 {
	stat, _ := statcache.Of(path)
	return stat.Size
}

// isOwnData reports whether a path lies in the `share` directory of a library's prefix, and is not what every system has.
func isOwnData(library, named string) bool {
	at := strings.LastIndex(path.Dir(library), "/lib")
	if at < 0 {
		return false
	}
	prefix := library[:at]
	if prefix == "" {
		prefix = "/usr"
	}
	rest, ok := disk.Below(prefix+"/share", named)
	top, _, _ := strings.Cut(rest, "/")
	return ok && !slices.Contains([]string{"", "locale", "zoneinfo", "terminfo", "fonts", "icons", "X11", "doc", "man", "ca-certificates"}, top)
}

// addData adds the files that a library names and that wanted accepts, and returns the spots that must lead to them.
func (l *Linker) addData(ctx context.Context, library *tree.Entry, wanted func(named string) []string) (binary adapt.Binary, err error) {
	paths, err := namedPaths(ctx, l.env, library)
	binary.Name = library.Name
	for _, p := range paths {
		named := path.Clean(p.Path)
		if !strings.HasPrefix(p.Path, named) {
			continue
		}
		for _, source := range wanted(named) {
			if err := l.env.Adopt(ctx, tree.Mount{Source: source, Name: path.Join(HostDir, source), Own: true}); err != nil {
				return binary, err
			}
		}
		// The directory above also serves the library that adds an ending to the name, as libmagic does.
		dir := path.Dir(named)
		if e := l.env.Get(path.Join(HostDir, named)); len(dir) < adapt.ShortestName && e != nil && e.Kind == tree.Dir {
			dir = named
		}
		if len(wanted(named)) > 0 && len(dir) >= adapt.ShortestName && l.env.Get(path.Join(HostDir, dir)) != nil {
			binary.Spots = append(binary.Spots, adapt.Spot{At: p.At, Room: len(dir), Dir: path.Join(HostDir, dir)})
		}
	}
	return binary, err
}

// withEndings returns a path, if it exists, and the files that are called so but for an ending.
func withEndings(named string) []string {
	return slices.DeleteFunc(disk.Glob(path.Dir(named), "*"), func(other string) bool {
		return other != named && !strings.HasPrefix(other, named+".")
	})
}
