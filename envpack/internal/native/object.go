package native

import (
	"context"
	"debug/elf"
	"fmt"
	"io"
	"path"
	"strconv"
	"strings"

	"sparkship/envpack/internal/elffile"
	"sparkship/envpack/internal/tree"
	"sparkship/internal/statcache"
)

// object is an ELF file in the archive.
type object struct {
	*tree.Entry
	elffile.Info
	// inherited holds the DT_RPATH directories of whatever loads it on this host.
	inherited []string
}

// describe gives a file that only looks like ELF no machine, so that it travels as plain data.
func describe(ctx context.Context, cache *statcache.Cache, e *tree.Entry) (object, error) {
	note, err := cache.Note(ctx, &e.Source, "elf 2", func(source *io.SectionReader) (string, error) {
		info, _ := elffile.Read(source)
		fields := []string{strconv.Itoa(int(info.Machine)), fmt.Sprint(info.Program), fmt.Sprint(info.IsRunpath), info.SearchPath, info.Glibc, info.Loader, info.Soname}
		return strings.Join(append(fields, info.Needed...), "\x00"), nil
	})
	if err != nil {
		return object{}, err
	}
	fields := strings.Split(note, "\x00")
	machine, err := strconv.Atoi(fields[0])
	return object{Entry: e, Info: elffile.Info{
		Machine: elf.Machine(machine), Program: fields[1] == "true", IsRunpath: fields[2] == "true",
		SearchPath: fields[3], Glibc: fields[4], Loader: fields[5], Soname: fields[6], Needed: fields[7:],
	}}, err
}

// fromOrigin returns what follows $ORIGIN in a search path entry or a library's name.
func fromOrigin(entry string) (string, bool) {
	if rest, ok := strings.CutPrefix(entry, "$ORIGIN"); ok {
		return rest, true
	}
	return strings.CutPrefix(entry, "${ORIGIN}")
}

// searchEntries splits the search path into the entries that move with the file and those that do not.
func (o object) searchEntries() (moving, fixed []string) {
	for entry := range strings.SplitSeq(o.SearchPath, ":") {
		if _, ok := fromOrigin(entry); ok {
			moving = append(moving, entry)
		} else if entry != "" {
			fixed = append(fixed, entry)
		}
	}
	return moving, fixed
}

// inArchive returns the name in the archive that an $ORIGIN entry stands for.
func (o object) inArchive(entry string) string {
	rest, _ := fromOrigin(entry)
	return path.Join(path.Dir(o.Name), rest)
}

// onHost returns the path on this host that an entry stands for.
func (o object) onHost(entry string) string {
	if rest, ok := fromOrigin(entry); ok {
		return path.Dir(o.Source.Path) + rest
	}
	return entry
}

func (o object) hostDirs() []string {
	var dirs []string
	for entry := range strings.SplitSeq(o.SearchPath, ":") {
		if dir := o.onHost(entry); path.IsAbs(dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// originEntry returns the search path entry that leads from the file to a directory of the archive.
func (o object) originEntry(dir string) string {
	return strings.TrimSuffix("$ORIGIN/"+tree.Relative(path.Dir(o.Name), dir), "/.")
}

func (o object) setRPath(entries, byName []string) {
	rpath := strings.Join(entries, ":")
	o.Edit = &tree.Edit{
		Key:   fmt.Sprintf("rpath %q %q", rpath, byName),
		Apply: func(source *io.SectionReader) (io.Reader, error) { return elffile.SetRPath(source, rpath, byName) },
	}
}
