package cut

import (
	"strings"

	"sparkship/envpack/internal/tree"
	"sparkship/internal/disk"
)

// A Claim is what an installer's record says that a package owns.
type Claim struct {
	Package string
	// Roots holds the Root of each of its files.
	Roots []string
	// Conda marks conda's record. It gives way to Python's own, which knows what pip has replaced.
	Conda bool
	// Local marks the user's own package, which shares a layer with no other sort.
	Local bool
}

// Root returns the top-level directory of site-packages that a name lies in, or else the name itself. Such a directory
// is never split: where layers are joined by symbolic links, `Path(__file__).resolve()` leads into one layer.
func Root(name string) string {
	root, _ := siteRoot(name)
	return root
}

func siteRoot(name string) (root string, inSite bool) {
	if strings.HasPrefix(name, ".sparkship/site/") {
		return firstParts(name, 4), true
	}
	const suffix = "-packages/"
	at := strings.Index(name, suffix)
	if at < 0 || !strings.HasSuffix(name[:at], "/site") && !strings.HasSuffix(name[:at], "/dist") {
		return name, false
	}
	at += len(suffix)
	return name[:at+len(firstParts(name[at:], 1))], true
}

func firstParts(name string, count int) string {
	for i := range len(name) {
		if name[i] == '/' {
			if count--; count == 0 {
				return name[:i]
			}
		}
	}
	return name
}

// glibc is the submitting host's. It has a layer of its own, since it changes with the host and not with the packages.
const glibc = ".sparkship/glibc"

// An owner names a unit.
type owner struct {
	name         string
	conda, local bool
}

// owners settles the claims. What several packages share, such as `google`, is a unit of its own, so that the layer of
// each of them does not depend on the others.
func owners(claims []Claim) map[string]owner {
	count := 0
	for _, claim := range claims {
		count += len(claim.Roots)
	}
	byRoot := make(map[string]owner, count)
	for _, claim := range claims {
		for _, root := range claim.Roots {
			switch rival, claimed := byRoot[root]; {
			case !claimed || rival.conda && !claim.Conda:
				byRoot[root] = owner{claim.Package, claim.Conda, claim.Local}
			case rival.conda == claim.Conda && rival.name != claim.Package:
				byRoot[root] = owner{root, claim.Conda, claim.Local || rival.local}
			}
		}
	}
	return byRoot
}

// Packages cuts an environment's sorted entries package by package. stdlib is the standard library's directory.
func Packages(entries []*tree.Entry, claims []Claim, stdlib string, limits, localLimits Limits) (layers, local []Layer) {
	byRoot, units := owners(claims), map[owner]*unit{}
	unitOf := func(root string, inSite bool) *unit {
		o, claimed := byRoot[root]
		switch {
		case claimed:
			o.conda = false // conda's numpy and Python's are one package
		case inSite:
			o.name = root
		case disk.Within(glibc, root):
			o.name = glibc
		case disk.Within(stdlib, root):
			o.name = stdlib
		default:
			o.name = firstParts(root, 3)
		}
		if units[o] == nil {
			units[o] = &unit{name: o.name, key: hash(o.name), alone: o.name == glibc}
		}
		return units[o]
	}
	var u *unit
	var lastRoot string
	for _, e := range leaves(entries) {
		if root, inSite := siteRoot(e.Name); root != lastRoot {
			u, lastRoot = unitOf(root, inSite), root
		}
		u.size, u.entries = u.size+e.Size, append(u.entries, e)
	}
	isLocal := map[bool][]unit{}
	for o, u := range units {
		isLocal[o.local] = append(isLocal[o.local], *u)
	}
	return arrange(isLocal[false], limits), arrange(isLocal[true], localLimits)
}
