package adapt

import (
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sparkship/envpack/internal/elffile"
	"sparkship/internal/disk"
	"sparkship/internal/environ"
)

// nodeGlibc returns the directory of the node's glibc, and whether the shipped one must take its place.
func nodeGlibc(plan Glibc) (dir string, tooOld bool) {
	if plan.Shipped == "" {
		return "", false
	}
	version := ""
	candidates := []string{filepath.Dir(disk.Resolved(plan.Loader)), "/lib64", "/usr/lib64"}
	for _, candidate := range slices.Concat(candidates, disk.Glob("/lib", "*-linux-gnu"), []string{"/lib", "/usr/lib"}) {
		if version = glibcVersion(filepath.Join(candidate, "libc.so.6")); version != "" {
			dir = candidate
			break
		}
	}
	if !disk.Exists(plan.Loader) {
		return dir, true
	}
	isOlder := func(other string) bool { return elffile.CompareVersions(version, other) < 0 }
	return dir, isOlder(plan.Shipped) && isOlder(plan.Needed)
}

func glibcVersion(libc string) string {
	file, err := os.Open(libc)
	if err != nil {
		return ""
	}
	defer file.Close()
	return elffile.GlibcOf(io.NewSectionReader(file, 0, 1<<40))
}

// switchGlibc changes the programs themselves and sets no variable, so it holds however they are started, and reaches
// no program of the node's. Drivers and name-service modules still come from the node, through its ld.so.cache.
func switchGlibc(env *changes, plan Glibc, nodeDir string, names *names, vars environ.Vars) error {
	// No short link here: once that was cleaned away, nothing could start that would restore it.
	dir := filepath.Join(names.root, GlibcDir)
	for _, name := range plan.Programs {
		glibc := elffile.Glibc{Loader: filepath.Join(dir, filepath.Base(plan.Loader)), Dir: dir, Libraries: plan.Libraries}
		if strings.ContainsAny(dir, ":$") { // These are syntax in a search path.
			glibc.Dir = "$ORIGIN/" + strings.Repeat("../", strings.Count(name, "/")) + GlibcDir
		}
		if !disk.Exists("/etc/ld.so.cache") {
			glibc.Fallback = nodeDir
		}
		env.patch(name, func(file *os.File) error {
			// Such a program still runs if the node's glibc is enough for it, and otherwise the loader says why not.
			if err := elffile.UseGlibc(file, glibc); !errors.Is(err, elffile.ErrNoRoom) {
				return err
			}
			return nil
		})
	}
	if err := fillSpots(env, plan.Binaries, names); err != nil {
		return err
	}
	return addLocale(env, cmp.Or(vars.Get("LC_ALL"), vars.Get("LC_CTYPE"), vars.Get("LANG")))
}

// addLocale lets C.UTF-8 stand in for a UTF-8 locale that did not travel. The node's own are in its glibc's format.
func addLocale(env *changes, locale string) error {
	language, charset, _ := strings.Cut(locale, ".")
	if !strings.EqualFold(strings.ReplaceAll(charset, "-", ""), "utf8") || strings.Contains(language, "/") {
		return nil
	}
	dir := filepath.Join(GlibcDir, "locale")
	plain, wanted := disk.Glob(filepath.Join(env.dir, dir), "C.*"), filepath.Join(env.dir, dir, language+".utf8")
	if len(plain) == 0 || disk.Exists(wanted) {
		return nil
	}
	return os.Symlink(filepath.Base(plain[0]), wanted)
}
