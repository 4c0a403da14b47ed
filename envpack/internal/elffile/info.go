package elffile

import (
	"debug/elf"
	"io"
	"slices"
	"strconv"
	"strings"
)

// Info is what a file asks of the machine that runs it.
type Info struct {
	Machine elf.Machine
	// Program is set for a file that is started rather than loaded.
	Program bool
	// Loader is the path of a program's dynamic loader, and Soname the name by which a library is linked.
	Loader, Soname string
	Needed         []string
	// SearchPath is the DT_RUNPATH if IsRunpath, and otherwise the DT_RPATH.
	SearchPath string
	IsRunpath  bool
	// Glibc is the newest glibc version that it needs, or "".
	Glibc string
}

// Read describes an ELF file.
func Read(source *io.SectionReader) (Info, error) {
	f, err := parse(source)
	if err != nil {
		return Info{}, err
	}
	info := Info{Machine: elf.Machine(f.header.Machine), Program: f.find(elf.PT_INTERP) >= 0}
	if info.Program {
		info.Loader, _ = f.textAt(f.programs[f.find(elf.PT_INTERP)].Off) // A file of debugging symbols has only the header.
	}
	if index, ok := f.value(elf.DT_SONAME); ok {
		if info.Soname, err = f.text(index); err != nil {
			return Info{}, err
		}
	}
	for _, entry := range f.dynamic {
		if elf.DynTag(entry.Tag) == elf.DT_NEEDED {
			name, err := f.text(entry.Val)
			if err != nil {
				return Info{}, err
			}
			info.Needed = append(info.Needed, name)
		}
	}
	_, info.IsRunpath = f.value(elf.DT_RUNPATH)
	if index, ok := f.searchPath(); ok {
		if info.SearchPath, err = f.text(index); err != nil {
			return Info{}, err
		}
	}
	info.Glibc, err = f.glibc()
	return info, err
}

// searchPath returns the string that the loader obeys: DT_RUNPATH switches DT_RPATH off.
func (f *file) searchPath() (uint64, bool) {
	if index, ok := f.value(elf.DT_RUNPATH); ok {
		return index, true
	}
	return f.value(elf.DT_RPATH)
}

type verneed struct {
	Version, Count  uint16
	File, Aux, Next uint32
}

type vernaux struct {
	Hash         uint32
	Flags, Other uint16
	Name, Next   uint32
}

func (f *file) glibc() (newest string, err error) {
	address, ok := f.value(elf.DT_VERNEED)
	if !ok {
		return "", nil
	}
	offset, err := f.offsetOf(address)
	if err != nil {
		return "", err
	}
	for budget := maxDynamicEntries; budget > 0; budget-- {
		var need verneed
		if err := f.read(offset, &need); err != nil {
			return "", err
		}
		at := offset + uint64(need.Aux)
		for i := uint16(0); i < need.Count && budget > 0; i, budget = i+1, budget-1 {
			var aux vernaux
			if err := f.read(at, &aux); err != nil {
				return "", err
			}
			name, err := f.text(uint64(aux.Name))
			if err != nil {
				return "", err
			}
			if version := glibcVersion(name); aux.Flags&uint16(elf.VER_FLG_WEAK) == 0 && CompareVersions(version, newest) > 0 {
				newest = version
			}
			at += uint64(aux.Next)
		}
		if need.Next == 0 {
			return newest, nil
		}
		offset += uint64(need.Next)
	}
	return "", errDamaged
}

func glibcVersion(name string) string {
	if name == "GLIBC_ABI_DT_RELR" {
		return "2.36"
	}
	if version, ok := strings.CutPrefix(name, "GLIBC_"); ok && IsVersion(version) {
		return version
	}
	return ""
}

// IsVersion reports whether s looks like 2.17 or 2.2.5.
func IsVersion(s string) bool { return len(numbers(s)) >= 2 }

// CompareVersions orders versions by number. Anything else comes first.
func CompareVersions(a, b string) int { return slices.Compare(numbers(a), numbers(b)) }

func numbers(version string) []uint64 {
	var parts []uint64
	for part := range strings.SplitSeq(version, ".") {
		n, err := strconv.ParseUint(part, 10, 16)
		if err != nil {
			return nil
		}
		parts = append(parts, n)
	}
	return parts
}
