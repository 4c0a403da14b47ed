// Package python chooses the interpreter that an environment is built on.
package python

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"sparkship/internal/lazy"
)

// Version is an interpreter's major, minor and micro number.
type Version [3]int

func (v Version) String() string { return fmt.Sprintf("%d.%d.%d", v[0], v[1], v[2]) }

// AtLeast compares with a minor release.
func (v Version) AtLeast(major, minor int) bool {
	return slices.Compare(v[:2], []int{major, minor}) >= 0
}

var clause = lazy.Regexp(`^(===|==|!=|~=|>=|<=|>|<|\^|~|=)?(\d+(?:\.\d+){0,2})(?:\.0)*(\.[*x])?(?:\.?(?:a|b|rc|dev|post)\d*)?[,\s]*`)

var spaceAfterOperator = lazy.Regexp(`([=<>~^])\s+`)

// Satisfies checks a PEP 440 specifier. It also reads Poetry's `^`, `~` and `||`, and takes a bare `3.11` for `==3.11.*`.
func (v Version) Satisfies(specifier string) (bool, error) {
	anyHolds := false
	for alternative := range strings.SplitSeq(strings.ReplaceAll(specifier, "||", "|"), "|") {
		allHold := true
		rest := spaceAfterOperator().ReplaceAllString(strings.Trim(alternative, " \t()"), "$1")
		for rest != "" && rest != "*" {
			parts := clause().FindStringSubmatch(rest)
			if parts == nil {
				return false, fmt.Errorf("`%s` is not a range of Python versions", specifier)
			}
			allHold = allHold && v.holds(parts[1], parts[2], parts[3] != "")
			rest = rest[len(parts[0]):]
		}
		anyHolds = anyHolds || allHold
	}
	return anyHolds, nil
}

func (v Version) holds(operator, number string, wildcard bool) bool {
	var bound Version
	fields := strings.Split(number, ".")
	for i, field := range fields {
		bound[i], _ = strconv.Atoi(field)
	}
	order := slices.Compare(v[:], bound[:])
	shares := func(n int) bool { return slices.Equal(v[:n], bound[:n]) }
	equal := order == 0 || wildcard && shares(len(fields))
	switch operator {
	case "==", "===":
		return equal
	case "!=":
		return !equal
	case ">=":
		return order >= 0
	case "<=":
		return order <= 0
	case ">":
		return order > 0
	case "<":
		return order < 0
	case "~=":
		return order >= 0 && shares(len(fields)-1)
	case "^":
		return order >= 0 && shares(1)
	case "~":
		return order >= 0 && shares(min(2, len(fields)))
	}
	return shares(len(fields))
}
