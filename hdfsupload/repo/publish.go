package repo

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"path"
	"slices"
	"time"

	"sparkship/hdfsupload/fsys"
	"sparkship/hdfsupload/lease"
	"sparkship/hdfsupload/wait"
	"sparkship/internal/digest"
)

// maxRounds is how often a submit starts over because what it meant to use has gone.
const maxRounds = 4

// Image is something to be stored.
type Image struct {
	Digest   digest.Digest
	Source   string
	Manifest []byte
	Layers   map[digest.Digest]Layer
}

// Layer is one archive of an image.
type Layer struct {
	Shared bool
	Write  func(context.Context, io.Writer) error
}

// Placed is a layer's place in the store.
type Placed struct {
	Path                     string
	Size                     int64
	Stored, Uploaded, Shared bool
	// LooksPublic says that a private layer has made-up modes by which YARN would offer it to every user.
	LooksPublic bool
}

// Placement is where an image's layers are.
type Placement struct {
	Layers map[digest.Digest]Placed
	// Set is the record of the shared layers among them, or zero.
	Set digest.Digest
}

// A part is the layers that an image has in one area, and the record there that keeps them alive. An image has a
// private part, after a shared one if it has any shared layer.
type part struct {
	Area   area
	Record digest.Digest
	// Copies has "" for a layer that has yet to be uploaded.
	Copies map[digest.Digest]copyID
	// Stamp was the time of the layers' directory when, at Checked, all of Copies were seen whole.
	Stamp, Checked time.Time
}

func (p *part) layers() []digest.Digest { return sortedDigests(p.Copies) }

func (p *part) missing() []digest.Digest {
	return slices.DeleteFunc(p.layers(), func(d digest.Digest) bool { return p.Copies[d] != "" })
}

func (p *part) files() (files []string) {
	for _, d := range p.layers() {
		if p.Copies[d] != "" {
			files = append(files, p.Area.layer(d, p.Copies[d]))
		}
	}
	return files
}

func sortedDigests[V any](m map[digest.Digest]V) []digest.Digest {
	return slices.SortedFunc(maps.Keys(m), func(a, b digest.Digest) int { return slices.Compare(a[:], b[:]) })
}

// A publisher is the state of one Publish.
type publisher struct {
	*Repo
	image Image
	// toShare are the layers that should be readable to all.
	toShare []digest.Digest
	// verdicts says, for a Publish that checks the stored bytes, whether each copy that it has read is sound.
	verdicts map[key]bool
	// damageMarks are written once the damage is mended.
	damageMarks []string
	uploaded    map[copyID]bool
	// setback is a failure that a `gc` at work would explain. It counts only if no later round succeeds.
	setback error
}

func (r *Repo) newPublisher(image Image) *publisher {
	p := &publisher{Repo: r, image: image, uploaded: map[copyID]bool{}}
	if !r.Bucket && !r.NoSharing {
		p.toShare = slices.DeleteFunc(sortedDigests(image.Layers), func(d digest.Digest) bool { return !image.Layers[d].Shared })
	}
	return p
}

// Publish stores the layers that are missing, and keeps the image from removal until this process has ended. With
// verify it reads the others, and takes the damaged for missing. With an error it may still return the shared layers.
func (r *Repo) Publish(ctx context.Context, image Image, verify bool) (Placement, error) {
	p := r.newPublisher(image)
	var parts []*part
	if verify {
		p.verdicts = map[key]bool{}
	} else {
		parts = p.recall()
	}
	for round := range maxRounds {
		var failure error
		if parts == nil {
			if parts, failure = p.store(ctx, verify || round > 0); len(parts) == 0 || errors.As(failure, new(WriteError)) {
				return Placement{}, failure
			}
		}
		v, claimed, err := p.claim(ctx, parts)
		if err != nil {
			return Placement{}, cmp.Or(failure, err)
		}
		if failure == nil && parts[len(parts)-1].Area.Shared {
			// Only a read-only root is remembered without the private part, and it may have been opened since.
			failure, claimed = ErrReadOnly, claimed && v.readOnly()
		}
		if claimed {
			if failure == nil || errors.Is(failure, ErrReadOnly) {
				p.remember(parts)
			}
			return p.placement(v, parts), failure
		}
		parts = nil
	}
	return Placement{}, cmp.Or(p.setback, errors.New("what was uploaded does not show whole in the store"))
}

// Lookup tells where each layer is or would go, and changes nothing. A missing layer's name lacks its random part.
func (r *Repo) Lookup(ctx context.Context, image Image) (Placement, error) {
	p := r.newPublisher(image)
	v, parts, err := p.plan(ctx, true)
	if err != nil {
		return Placement{}, err
	}
	if v.readOnly() {
		parts, err = slices.DeleteFunc(parts, func(pt *part) bool { return pt.Area.Owner == r.User }), ErrReadOnly
	}
	return p.placement(v, parts), err
}

func (p *publisher) placement(v view, parts []*part) Placement {
	placement := Placement{Layers: map[digest.Digest]Placed{}}
	for _, pt := range parts {
		if pt.Area.Shared {
			placement.Set = pt.Record
		}
		for d, c := range pt.Copies {
			placed := Placed{Path: path.Join(pt.Area.layers(), archivePrefix+d.String()+archiveSuffix), Shared: pt.Area.Shared}
			if c != "" {
				placed.Path, placed.Size, placed.Stored, placed.Uploaded = pt.Area.layer(d, c), c.size(), true, p.uploaded[c]
				placed.LooksPublic = v.Bucket && v.looksPublic(placed.Path)
			}
			placement.Layers[d] = placed
		}
	}
	return placement
}

// store plans the image's parts and writes what they lack. With an error it returns those that it has finished.
func (p *publisher) store(ctx context.Context, thorough bool) (done []*part, err error) {
	start := time.Now()
	v, parts, err := p.plan(ctx, thorough)
	if err != nil {
		return nil, err
	}
	if !v.readOnly() {
		unlock, outdated, err := p.lockPacking(ctx, parts, start)
		defer unlock()
		if outdated && err == nil {
			v, parts, err = p.plan(ctx, true)
		}
		if err != nil {
			return nil, err
		}
	}
	for _, pt := range parts {
		if pt.Area.Owner == p.User {
			if v.readOnly() {
				return done, ErrReadOnly
			}
			if err := p.write(ctx, v, pt, done); err != nil {
				return done, err
			}
		}
		done = append(done, pt)
	}
	if !parts[0].Area.Shared && len(p.toShare) > 0 {
		p.Log.Warn().Str("hint", "name a store that every user can reach with `--ship-store`").Msg("nothing is shared: " + v.obstacle())
	}
	return done, nil
}

// lockPacking waits until no other submit of this host is packing a missing layer. outdated says that one has been.
func (p *publisher) lockPacking(ctx context.Context, parts []*part, since time.Time) (unlock func(), outdated bool, err error) {
	missing := map[digest.Digest]bool{}
	for _, pt := range parts {
		for _, d := range pt.missing() {
			missing[d] = true
		}
	}
	var unlocks []func()
	unlock = func() {
		for _, done := range unlocks {
			done()
		}
	}
	defer wait.Announce(p.Log, "another submit on this host that is packing the same layer", lease.PackingPatience)()
	// Every submit takes the locks in this order.
	for _, d := range sortedDigests(missing) {
		done, others, err := p.Leases.LockPacking(ctx, d.String(), since)
		if err != nil {
			return unlock, false, err
		}
		unlocks, outdated = append(unlocks, done), outdated || others
	}
	return unlock, outdated, nil
}

// write uploads what a part lacks, and makes its record name all of it, and the set in before.
func (p *publisher) write(ctx context.Context, v view, pt *part, before []*part) error {
	rec := v.record(pt.Area, pt.Record)
	if err := p.upload(ctx, v, pt, rec); err != nil {
		return err
	}
	var marks []string
	if use := p.useMark(pt.Area, pt.Record, p.Leases.Host); time.Since(v.seen[use].ModTime) > markLifetime || !rec.retired.IsZero() {
		marks = append(marks, use)
	}
	unnamed := slices.DeleteFunc(slices.Sorted(maps.Values(pt.Copies)), func(c copyID) bool { return slices.Contains(rec.copies, c) })
	marks = append(marks, listMarks(path.Join(rec.dir, layersPrefix), unnamed, copiesPerMark)...)
	for _, set := range before {
		if !slices.Contains(rec.sets, set.Record) {
			marks = append(marks, path.Join(rec.dir, setPrefix+set.Record.String()))
		}
	}
	if len(rec.sourceMarks) == 0 && !pt.Area.Shared {
		marks = append(marks, sourceMarks(rec.dir, p.image.Source)...)
	}
	for _, mark := range p.damageMarks {
		if path.Dir(mark) == pt.Area.Dir {
			marks = append(marks, mark)
		}
	}
	return p.tolerate(p.FS.Touch(ctx, marks))
}

// tolerate lets the next look decide about a write into a record, which `gc` may have removed just then.
func (p *publisher) tolerate(err error) error {
	if fsys.IsFinal(err) {
		return err
	}
	p.setback = cmp.Or(err, p.setback)
	return nil
}
