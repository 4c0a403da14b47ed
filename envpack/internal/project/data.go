package project

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/kballard/go-shellquote"

	"sparkship/envpack/fault"
	"sparkship/envpack/internal/tree"
	"sparkship/internal/disk"
	"sparkship/internal/redact"
	"sparkship/internal/statcache"
)

// CheckData applies the rule for credentials to the entries of the data that was given as a path, and lies in dir.
// Data has no placeholders, so a credential is an error unless `include` names it. It reports whether there is such a one.
func CheckData(ctx context.Context, given, dir string, entries []*tree.Entry, config tree.Config) (included bool, err error) {
	var mutex sync.Mutex
	var found []string
	err = statcache.Each(ctx, config.Workers, entries, func(ctx context.Context, e *tree.Entry) (err error) {
		if e.Kind != tree.File || e.Size == 0 {
			return nil
		}
		// A link has been replaced by its target, and either name counts.
		way := tree.Way(dir+"/.", e.Source.Path)
		name, secret := credentialIn(e.Name)
		if start, target := credentialIn(way); target && (!secret || name == e.Name) {
			name, secret = strings.TrimSuffix(e.Name, way[len(start):]), true
		}
		if !secret && redact.MayHoldSecret(path.Base(e.Name), e.Size) {
			name = e.Name
			secret, err = holdsSecret(ctx, config.Cache, &e.Source)
		}
		if secret {
			mutex.Lock()
			defer mutex.Unlock()
			if isNamed(config.Include, dir, name) || isNamed(config.Include, dir, e.Name) {
				included = true
			} else {
				found = append(found, name)
			}
		}
		return err
	})
	if err != nil || len(found) == 0 {
		return included, err
	}
	slices.Sort(found)
	found = slices.Compact(found)
	const shown = 10
	list := "`" + strings.Join(found[:min(shown, len(found))], "`, `") + "`"
	if len(found) > shown {
		list += fmt.Sprintf(" and %d more", len(found)-shown)
	}
	first := found[0]
	if disk.Resolved(given) == dir { // no archive
		first = path.Join(dir, first)
	}
	return false, &fault.Error{
		Kind: fault.CredentialInData, Subject: shellquote.Join(first),
		Err: fmt.Errorf("the data in `%s` holds what looks like credentials: %s", given, list),
	}
}

func isNamed(include tree.Patterns, dir, name string) bool {
	return include.Match(path.Join(path.Base(dir), name), path.Join(dir, name))
}

// credentialIn returns the start of a relative path that is, by its name, a credential or a directory of them.
func credentialIn(name string) (start string, found bool) {
	parts := strings.Split(name, "/")
	for i, base := range parts {
		isFile := i == len(parts)-1
		if redact.IsSecretFile(base, true) || isFile && redact.IsNamedLikeSecret(base) || !isFile && redact.IsSecretDirectory(base) {
			return path.Join(parts[:i+1]...), true
		}
	}
	return "", false
}
