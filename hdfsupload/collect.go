package hdfsupload

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"sparkship/hdfsupload/repo"
	"sparkship/hdfsupload/yarn"
)

// List returns the user's archives in the store and in the local cache, last used first. If one of the two cannot be
// read, it returns the other's archives along with the error.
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

// Collect removes abandoned uploads, and archives that have been unused for olderThan and that no job can still ask
// for. If the store or the local cache cannot be cleaned, it returns what it did in the other along with the error.
func (s *Store) Collect(ctx context.Context, olderThan time.Duration, dryRun bool) (result Collected, err error) {
	if olderThan < 0 {
		return result, fmt.Errorf("the age `%s` is negative", olderThan)
	}
	err = s.eachTarget(ctx, func(r route) error {
		sweep := repo.Sweep{OlderThan: olderThan, DryRun: dryRun}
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
		Digest: parsed(item.Digest), URI: r.URI(item.Path), Source: item.Source, Size: item.Size,
		Created: item.Created, LastUsed: item.LastUsed, Shared: item.Public,
	}
}

func (s *Store) neededByYARN(ctx context.Context, items []repo.Item) map[string]string {
	tags := []string{TagAll}
	for _, item := range items {
		tags = append(tags, Tag(parsed(item.Digest)))
	}
	live, err := s.askYARN(ctx, tags)
	reasons := map[string]string{}
	for _, item := range items {
		switch application := live.Applications[Tag(parsed(item.Digest))]; {
		case err != nil:
			reasons[item.Path] = err.Error()
		case application != "":
			reasons[item.Path] = fmt.Sprintf("`%s` is using it", application)
		case live.Applications[TagAll] != "":
			reasons[item.Path] = fmt.Sprintf("`%s` has too many archives to name, and may be using it", live.Applications[TagAll])
		case item.Public && live.OwnOnly:
			reasons[item.Path] = "it is shared, and the ResourceManager hides other users' applications"
		}
	}
	return reasons
}

func (s *Store) askYARN(ctx context.Context, tags []string) (yarn.Live, error) {
	c, err := s.cluster()
	if err != nil {
		return yarn.Live{}, err
	}
	live, err := yarn.Client{Conf: c.conf, User: c.user, Login: c.login.Client, Runner: c.runner}.Live(ctx, tags)
	if err != nil {
		return live, fmt.Errorf("cannot ask the ResourceManager which applications are running: %w", err)
	}
	return live, nil
}
