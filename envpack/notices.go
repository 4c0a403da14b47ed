package envpack

import (
	"os"

	"sparkship/envpack/internal/statcache"
)

// FreshNotices returns the notices that no call on this host has returned lately. A new job can leave something behind
// although all that it does send is stored already.
func (b *Bundle) FreshNotices() (fresh []string) {
	dir := b.options.cache("notices")
	for _, notice := range b.Notices {
		mark := statcache.Path(dir, notice)
		if _, err := os.Stat(mark); err != nil {
			fresh = append(fresh, notice)
			statcache.Trim(dir)
			_ = statcache.WriteFile(mark) // At worst it is said again.
		}
	}
	return fresh
}
