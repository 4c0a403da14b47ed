package main

import (
	"log"
	"slices"
	"syscall"
	"time"
)

// A pace says how often a contender runs.
type pace int

const (
	slow   pace = iota // once in every other round
	steady             // once in each round
	quick              // several times in each round, after one run that does not count
)

const quickRuns = 5

// settling outlasts the two seconds for which sparkship's stat cache distrusts a changed file.
const settling = 2500 * time.Millisecond

// A trial makes one timed run, and verifies it.
type trial func() (sample, error)

// An entrant is a contender in this run of the benchmark.
type entrant struct {
	contender
	*measurement
	tree  *tree
	trial trial
}

func (l *lab) compete(wanted []contender, rounds int, r *results) (err error) {
	entrants, err := l.enter(wanted, r)
	if err != nil {
		return err
	}
	r.Started = time.Now().UTC()
	if r.Host, err = describeHost(); err != nil {
		return err
	}
	if r.Versions, err = l.versions(); err != nil {
		return err
	}
	time.Sleep(settling)
	for _, e := range entrants {
		log.Printf("setting up %s", e.id)
		if e.trial, err = e.setUp(l, e.tree); err != nil {
			e.fail(err)
		}
		if l.ctx.Err() != nil {
			return l.ctx.Err()
		}
	}
	for round := range rounds {
		log.Printf("round %d of %d", round+1, rounds)
		if err := l.playRound(entrants, round); err != nil {
			return err
		}
	}
	r.Seconds = time.Since(r.Started).Seconds()
	return nil
}

// enter builds the environments that are missing. That comes before all else, since a new hard link into conda's
// package cache moves the ctime of the other environments' files.
func (l *lab) enter(wanted []contender, r *results) ([]*entrant, error) {
	var entrants []*entrant
	trees := map[string]*tree{}
	for _, c := range wanted {
		if c.treeName != "" && trees[c.treeName] == nil {
			dir, err := l.prepare(c.treeName)
			if err != nil {
				return nil, err
			}
			t := &tree{Name: c.treeName, dir: dir}
			if err := t.read(); err != nil {
				return nil, err
			}
			trees[t.Name], r.Trees = t, append(r.Trees, t)
		}
		e := &entrant{contender: c, measurement: &measurement{ID: c.id, Label: c.label}, tree: trees[c.treeName]}
		entrants, r.Measurements = append(entrants, e), append(r.Measurements, e.measurement)
	}
	return entrants, nil
}

func (l *lab) playRound(entrants []*entrant, round int) error {
	for _, e := range entrants {
		if e.pace == quick || e.pace == slow && round%2 == 1 {
			continue
		}
		if e.tree != nil {
			if err := e.tree.read(); err != nil {
				return err
			}
		}
		syscall.Sync() // Nobody pays for writing out the last contender's archive.
		if e.play(true); e.usable() {
			log.Printf("%s: %s", e.id, duration(e.Samples[len(e.Samples)-1].Wall))
		}
		if l.ctx.Err() != nil {
			return l.ctx.Err()
		}
	}
	quickOnes := slices.DeleteFunc(slices.Clone(entrants), func(e *entrant) bool {
		return e.pace != quick || e.followsSlow && round%2 == 1
	})
	for turn := range 1 + quickRuns {
		if turn <= 1 {
			syscall.Sync()
		}
		for _, e := range quickOnes {
			e.play(turn > 0)
		}
	}
	if l.ctx.Err() != nil {
		return l.ctx.Err()
	}
	return l.endRound()
}

func (e *entrant) play(counts bool) {
	if e.Failure != "" {
		return
	}
	if s, err := e.trial(); err != nil {
		e.fail(err)
	} else if counts {
		e.Samples = append(e.Samples, s)
	}
}

func (e *entrant) fail(err error) {
	e.Failure = err.Error()
	log.Printf("%s failed: %v", e.id, err)
}
