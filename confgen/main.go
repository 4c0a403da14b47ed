package confgen

import (
	"regexp"
	"slices"
	"strings"
)

// MainOption names a module, a function or a console script in the application file's place.
const MainOption = ShipPrefix + "main"

// ValidMain reports whether a name has the form of a module, a `module:function` or a console script.
func ValidMain(name string) bool {
	return regexp.MustCompile(`\A[\pL\pN_][\pL\pN_.+-]*(:[\pL_][\pL\pN_.]*)?\z`).MatchString(name) && !strings.HasSuffix(name, ".py")
}

// MainFile is the name of the application file that stands for such a name. No import can reach it.
func MainFile(name string) string { return "main-" + strings.ReplaceAll(name, ":", "-") + ".py" }

// WithMainFile returns the line with the path at which that file lies.
func (l Line) WithMainFile(path string) Line {
	l.Words, l.Resource = slices.Clone(l.Words), path
	l.Words[l.optionsEnd] = path
	return l
}
