// Package host answers questions about the submitting machine: its Java options and user names.
package host

import (
	"strings"

	"github.com/kballard/go-shellquote"

	"sparkship/internal/environ"
)

// JavaProperty returns a system property that the variables give to spark-submit's JVM.
func JavaProperty(e environ.Vars, name string) (value string, found bool) {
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
