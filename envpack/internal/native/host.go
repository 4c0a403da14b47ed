package native

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"sparkship/internal/disk"
)

// belongsToNode reports whether a library must be the node's own: glibc, a GPU driver or the JVM.
func belongsToNode(soname string) bool { return isGlibc(soname) || isDriver(soname) }

// glibcLibraries are the parts of glibc that other files commonly link to.
var glibcLibraries = []string{
	"libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0", "librt.so.1", "libutil.so.1", "libresolv.so.2", "libnsl.so.1", "libanl.so.1", "libmvec.so.1",
}

func isGlibc(soname string) bool {
	return slices.Contains(glibcLibraries, soname) || soname == "libBrokenLocale.so.1" || soname == "libthread_db.so.1" ||
		soname == "libc_malloc_debug.so.0" || strings.HasPrefix(soname, "ld-linux") || strings.HasPrefix(soname, "libnss_")
}

func isDriver(soname string) bool {
	return slices.ContainsFunc([]string{
		"libcuda.so", "libcudadebugger.so", "libnvidia-", "libnvcuvid.so", "libnvoptix.so", "libGLX_nvidia.so", "libEGL_nvidia.so",
		"libamdocl", "libdrm_amdgpu.so", "libhsakmt.so", "libze_intel_gpu.so",
		"libjvm.so", "libjava.so", "libjli.so", "libjawt.so", "libjsig.so",
	}, func(prefix string) bool { return strings.HasPrefix(soname, prefix) })
}

// host finds libraries as this machine's loader does.
type host struct {
	machine elf.Machine
	fits    map[string]bool
	cache   func() map[string][]string
}

func newHost(machine elf.Machine) *host {
	return &host{machine, map[string]bool{}, sync.OnceValue(func() map[string][]string {
		data, _ := os.ReadFile("/etc/ld.so.cache")
		return parseLoaderCache(data)
	})}
}

// search returns the first library of that name in dirs, with its directory's links resolved, or "".
func (h *host) search(dirs []string, soname string) string {
	for _, dir := range dirs {
		if !h.isLoadable(dir + "/" + soname) {
			continue
		}
		if dir, err := filepath.EvalSymlinks(dir); err == nil {
			return path.Join(dir, soname)
		}
	}
	return ""
}

func (h *host) searchSystem(soname string) string {
	triplet := Arch(h.machine) + "-linux-gnu"
	return h.search(slices.Concat(h.cache()[soname], []string{"/lib/" + triplet, "/usr/lib/" + triplet, "/lib64", "/usr/lib64", "/lib", "/usr/lib"}), soname)
}

// isLoadable passes over libraries for another machine, such as 32-bit ones.
func (h *host) isLoadable(path string) bool {
	if _, known := h.fits[path]; !known {
		head := []byte(disk.Head(path, 20))
		h.fits[path] = len(head) == 20 && string(head[:5]) == elf.ELFMAG+"\x02" && elf.Machine(binary.LittleEndian.Uint16(head[18:])) == h.machine
	}
	return h.fits[path]
}

// parseLoaderCache maps each soname in ld.so.cache to its directories. Builds for particular CPUs are passed over.
func parseLoaderCache(data []byte) map[string][]string {
	const headerSize, entrySize = 48, 24
	// Before glibc 2.32 a table in an older format comes first.
	start := bytes.Index(data, []byte("glibc-ld.so.cache1.1"))
	if start < 0 || len(data)-start < headerSize {
		return nil
	}
	data = data[start:]
	text := func(offset uint32) string {
		value, _, _ := bytes.Cut(data[min(int(offset), len(data)):], []byte{0})
		return string(value)
	}
	dirs := map[string][]string{}
	count := min(int(binary.LittleEndian.Uint32(data[20:])), (len(data)-headerSize)/entrySize)
	for entry := range slices.Chunk(data[headerSize:headerSize+count*entrySize], entrySize) {
		if binary.LittleEndian.Uint64(entry[16:]) == 0 {
			soname := text(binary.LittleEndian.Uint32(entry[4:]))
			dirs[soname] = append(dirs[soname], path.Dir(text(binary.LittleEndian.Uint32(entry[8:]))))
		}
	}
	return dirs
}

// Arch names a machine as `uname -m` does.
func Arch(machine elf.Machine) string {
	return strings.ToLower(strings.TrimPrefix(machine.String(), "EM_"))
}
