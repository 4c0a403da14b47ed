// Package lazy puts off work that most runs never need, since every job pays for what is done at start-up.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp compiles pattern when it is first used.
func Regexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
