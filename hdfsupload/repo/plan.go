package repo

import (
	"context"
	"slices"

	"sparkship/hdfsupload/fsys"
	"sparkship/internal/digest"
)

// maxSets is how many of an area's sets, newest first, are searched for an image's layers.
const maxSets = 200

// plan chooses a copy for each layer that has one. It goes by the image's record alone if that names them all, unless
// it is to be thorough: only then does it list the directories that grow with the store.
func (p *publisher) plan(ctx context.Context, thorough bool) (v view, parts []*part, err error) {
	v = p.newView()
	private, shared := p.privateArea(), p.sharedArea(p.User)
	paths := append(p.aboveRoot(), private.folder(), fsys.Children(private.Dir), fsys.Children(private.record(p.image.Digest)),
		shared.folder(), fsys.Children(shared.Dir))
	if err := v.look(ctx, paths); err != nil {
		return v, nil, err
	}
	if err := v.checkRoot(ctx); err != nil {
		return v, nil, err
	}
	if err := v.checkArea(private, private.record(p.image.Digest)); err != nil {
		return v, nil, err
	}
	if !thorough && v.has(private.record(p.image.Digest)) {
		if parts, err = p.choose(ctx, v, false); err != nil || !slices.ContainsFunc(parts, func(pt *part) bool { return len(pt.missing()) > 0 }) {
			return v, parts, err
		}
	}
	for {
		if parts, err = p.choose(ctx, v, true); err != nil || p.verdicts == nil {
			return v, parts, err
		}
		if sound, err := p.verify(ctx, v, parts); sound || err != nil {
			return v, parts, err
		}
	}
}

func (p *publisher) choose(ctx context.Context, v view, thorough bool) ([]*part, error) {
	image := v.record(p.privateArea(), p.image.Digest)
	if thorough {
		if err := p.list(ctx, v); err != nil {
			return nil, err
		}
	}
	sets, err := p.candidateSets(ctx, v, image, thorough)
	if err != nil {
		return nil, err
	}
	private := p.fill(v, image, sortedDigests(p.image.Layers), thorough)
	shared, err := p.chooseSet(v, sets, private, thorough)
	if shared == nil {
		return []*part{private}, err
	}
	for d := range shared.Copies {
		delete(private.Copies, d)
	}
	return []*part{shared, private}, nil
}

// list looks at every layer that the user may take, and at the names of the sets.
func (p *publisher) list(ctx context.Context, v view) error {
	var paths []string
	if private := p.privateArea(); v.has(private.layers()) {
		paths = append(paths, fsys.Children(private.layers()))
	}
	for _, a := range v.lenders() {
		if v.has(a.Dir) || a.Owner != p.User {
			paths = append(paths, a.folder(), fsys.Children(a.Dir), fsys.Children(a.layers()), fsys.Children(a.records()))
		}
	}
	return v.look(ctx, paths)
}

// candidateSets reads the sets that may hold some of the image's layers.
func (p *publisher) candidateSets(ctx context.Context, v view, image record, thorough bool) (sets []record, err error) {
	var paths []string
	for _, a := range v.lenders() {
		digests := slices.Clone(image.sets)
		if thorough {
			all := v.recordsIn(a.records())
			slices.SortStableFunc(all, func(x, y digest.Digest) int { return v.seen[a.record(y)].ModTime.Compare(v.seen[a.record(x)].ModTime) })
			digests = slices.DeleteFunc(slices.Concat(digests, []digest.Digest{p.ownSet()}, all[:min(len(all), maxSets)]),
				func(d digest.Digest) bool { return !v.has(a.record(d)) })
		}
		for _, d := range digests {
			paths = append(paths, a.folder(), fsys.Children(a.Dir), fsys.Children(a.record(d)))
			sets = append(sets, record{area: a, digest: d})
		}
	}
	err = v.look(ctx, paths)
	for i, set := range sets {
		sets[i] = v.record(set.area, set.digest)
	}
	return slices.DeleteFunc(sets, func(set record) bool { return !v.offers(set) }), err
}

// offers reports whether a set can be trusted, and its owner's `gc` has not withdrawn it from other users.
func (v view) offers(set record) bool {
	return v.has(set.dir) && v.checkArea(set.area, set.dir) == nil && (set.retired.IsZero() || set.area.Owner == v.User)
}

// ownSet names the set of exactly the layers that the image shares.
func (p *publisher) ownSet() digest.Digest {
	name := []byte("sparkship set of layers\n")
	for _, d := range p.toShare {
		name = append(name, d[:]...)
	}
	return digest.Of(name)
}

// chooseSet returns the image's shared part, or nil. A job has a tag for only one set.
func (p *publisher) chooseSet(v view, sets []record, private *part, thorough bool) (best *part, err error) {
	var required []digest.Digest
	if v.obstacle() == "" {
		required = p.toShare
	}
	var most int64
	for _, set := range sets {
		pt := p.fill(v, set, private.layers(), thorough)
		var offered, taken int64
		for _, c := range set.copies {
			offered += c.size()
		}
		useful := false
		for d, c := range pt.Copies {
			if !slices.Contains(set.copies, c) {
				delete(pt.Copies, d)
				continue
			}
			taken, useful = taken+c.size(), useful || private.Copies[d] == ""
		}
		// Using a set keeps all of it alive, which a small overlap is not worth.
		suits := useful && (2*taken >= offered || !thorough)
		if len(required) > 0 {
			suits = !slices.ContainsFunc(required, func(d digest.Digest) bool { return pt.Copies[d] == "" })
		}
		if suits && (best == nil || taken > most) {
			best, most = pt, taken
		}
	}
	if best != nil || len(required) == 0 {
		return best, nil
	}
	own := v.record(p.sharedArea(p.User), p.ownSet())
	if err := v.checkArea(own.area, own.dir); err != nil {
		return nil, err
	}
	return p.fill(v, own, required, thorough), nil
}

// fill finds a usable copy of each layer in rec's area: one that rec names or, if thorough, any other.
func (p *publisher) fill(v view, rec record, layers []digest.Digest, thorough bool) *part {
	pt := &part{Area: rec.area, Record: rec.digest, Copies: map[digest.Digest]copyID{}}
	barred := v.barred(rec.area)
	for _, d := range layers {
		pt.Copies[d] = ""
		candidates := slices.Clone(rec.copies)
		if thorough {
			candidates = append(candidates, v.copiesOf(rec.area, d)...)
		}
		for _, c := range candidates {
			if c.mayHold(d) && p.usable(c, barred) && (!thorough || v.whole(rec.area.layer(d, c), c)) {
				pt.Copies[d] = c
				break
			}
		}
	}
	return pt
}

func (p *publisher) usable(c copyID, barred map[key]bool) bool {
	sound, read := p.verdicts[c.key()]
	return !barred[c.key()] && (sound || !read)
}

// copiesOf returns the copies of a layer that the listing of an area has shown.
func (v view) copiesOf(a area, d digest.Digest) (copies []copyID) {
	names := v.names[a.layers()]
	i, _ := slices.BinarySearch(names, archivePrefix+d.String())
	for _, name := range names[i:] {
		found, c, ok := parseLayerName(name)
		if found != d && ok {
			break
		} else if ok {
			copies = append(copies, c)
		}
	}
	return copies
}
