// Package host answers questions about the submitting machine: its variables, programs and user names.
package host

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
)

// Environ is a list of KEY=VALUE in which the last of a key counts.
type Environ []string

// Lookup returns a variable and whether it is set.
func (e Environ) Lookup(key string) (string, bool) {
	for _, pair := range slices.Backward(e) {
		if value, ok := strings.CutPrefix(pair, key+"="); ok {
			return value, true
		}
	}
	return "", false
}

// Get returns a variable, or "".
func (e Environ) Get(key string) string {
	value, _ := e.Lookup(key)
	return value
}

// With returns a copy in which the given KEY=VALUE pairs win.
func (e Environ) With(pairs ...string) Environ {
	return slices.Concat(e, pairs)
}

// Program returns the first executable of that name on PATH or else in dirs, or "".
func (e Environ) Program(name string, dirs ...string) string {
	for _, dir := range append(filepath.SplitList(e.Get("PATH")), dirs...) {
		if path := filepath.Join(dir, name); filepath.IsAbs(path) && IsProgram(path) {
			return path
		}
	}
	return ""
}

// IsProgram reports whether path is an executable file.
func IsProgram(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

// JavaProperty returns a system property that the variables give to spark-submit's JVM.
func (e Environ) JavaProperty(name string) (value string, found bool) {
	for _, key := range []string{"JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "SPARK_SUBMIT_OPTS", "_JAVA_OPTIONS"} {
		words, _ := shellquote.Split(e.Get(key))
		for _, word := range words {
			if given, ok := strings.CutPrefix(word, "-D"+name+"="); ok {
				value, found = given, true
			}
		}
	}
	return value, found
}
