package hdfsupload

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sparkship/hdfsupload/repo"
	"sparkship/hdfsupload/yarn"
	"sparkship/internal/digest"
)

// List returns the user's entries in the store and in the local cache, last used first. If one of the two cannot be
// read, it returns the other's along with the error.
func (s *Store) List(ctx context.Context) (entries []Entry, err error) {
	err = s.eachTarget(ctx, func(r route) error {
		items, err := r.List(ctx)
		for _, item := range items {
			entries = append(entries, r.entry(item))
		}
		return err
	})
	slices.SortStableFunc(entries, func(a, b Entry) int { return b.LastUsed.Compare(a.LastUsed) })
	return entries, err
}

// Collect removes abandoned uploads, and what the sweep covers and no job can still ask for. If the store or the local
// cache cannot be cleaned, it returns what it did in the other along with the error.
func (s *Store) Collect(ctx context.Context, what Sweep) (result Collected, err error) {
	if what.OlderThan < 0 {
		return result, fmt.Errorf("the age `%s` is negative", what.OlderThan)
	}
	only, err := s.listed(ctx, what.Images)
	if err != nil {
		return result, err
	}
	err = s.eachTarget(ctx, func(r route) error {
		sweep := repo.Sweep{OlderThan: what.OlderThan, Only: only, DryRun: s.config.DryRun}
		// YARN is given a copy of a local archive, so only a running Spark needs that.
		if !r.isLocal() {
			sweep.Needed = s.neededByYARN
		}
		removed, kept, err := r.Collect(ctx, sweep)
		for _, item := range removed {
			result.Removed = append(result.Removed, r.entry(item))
		}
		if err == nil {
			for _, k := range kept {
				result.Kept = append(result.Kept, Kept{r.entry(k.Item), k.Reason})
			}
		}
		return err
	})
	return result, err
}

// listed turns names, as Load takes them, into the digests of what List shows.
func (s *Store) listed(ctx context.Context, names []string) (digests []digest.Digest, err error) {
	if len(names) == 0 {
		return nil, nil
	}
	entries, err := s.List(ctx)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		starts, err := s.startsFor(ctx, name)
		if err != nil {
			return nil, err
		}
		var found []digest.Digest
		for _, entry := range entries {
			if slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(entry.Digest.String(), start) }) {
				found = append(found, entry.Digest)
			}
		}
		d, err := theOne(name, found)
		if err != nil {
			return nil, err
		}
		digests = append(digests, d)
	}
	return digests, nil
}

func (s *Store) eachTarget(ctx context.Context, step func(route) error) error {
	targets, failures := s.targets(ctx)
	for _, t := range targets {
		if err := t.try(ctx, step); err != nil {
			failures = errors.Join(failures, t.failed(err))
		}
	}
	return failures
}

func (r route) entry(item repo.Item) Entry {
	return Entry{
		Digest: item.Digest, URI: r.URI(item.Path), Label: decodeLabel(item.Source), Size: item.Size, Alone: item.Alone, Layers: item.Layers,
		Created: item.Created, LastUsed: item.LastUsed, Shared: item.Shared, Pinned: item.Pinned, Old: item.Old,
	}
}

func (s *Store) neededByYARN(ctx context.Context, items []repo.Item) map[string]string {
	tags := []string{TagAll}
	for _, item := range items {
		tags = append(tags, tag(item.Digest))
	}
	live, err := s.askYARN(ctx, tags)
	reasons := map[string]string{}
	for _, item := range items {
		switch application := live.Applications[tag(item.Digest)]; {
		case err != nil:
			reasons[item.Path] = err.Error()
		case application != "":
			reasons[item.Path] = fmt.Sprintf("`%s` is using it", application)
		case live.Applications[TagAll] != "":
			reasons[item.Path] = fmt.Sprintf("`%s` had no room for its tags, and may be using it", live.Applications[TagAll])
		case item.Shared && live.OwnOnly:
			reasons[item.Path] = "it is shared, and the ResourceManager may be hiding other users' applications"
		}
	}
	return reasons
}

func (s *Store) askYARN(ctx context.Context, tags []string) (yarn.Live, error) {
	c, err := s.cluster()
	if err != nil {
		return yarn.Live{}, err
	}
	live, err := c.yarn().Live(ctx, tags)
	if err != nil {
		return live, fmt.Errorf("cannot ask the ResourceManager which applications are running: %w", err)
	}
	return live, nil
}

func (c *cluster) yarn() yarn.Client {
	return yarn.Client{Conf: c.conf, User: c.user, Login: c.login.Client, Runner: c.runner}
}
