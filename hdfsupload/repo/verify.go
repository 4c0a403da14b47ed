package repo

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"path"

	"sparkship/hdfsupload/fsys"
	"sparkship/hdfsupload/wait"
)

// A stored is a file in an area, with the id that says what it should hold.
type stored struct {
	area area
	path string
	id   copyID
}

// verify reads the parts' files that it has not read yet, and reports whether all are sound. A damaged file stays
// where it is, as a job may have been given it and a DataNode may come back. A mark keeps later submits off it.
func (p *publisher) verify(ctx context.Context, v view, parts []*part) (sound bool, err error) {
	var files []stored
	add := func(file stored) {
		if file.id != "" && !p.verdicts[file.id.key()] {
			files = append(files, file)
		}
	}
	for _, pt := range parts {
		for _, d := range pt.layers() {
			if c := pt.Copies[d]; c != "" {
				add(stored{pt.Area, pt.Area.layer(d, c), c})
			}
		}
		rec := v.record(pt.Area, pt.Record)
		manifest := p.soundManifest(rec, v.barred(pt.Area))
		add(stored{pt.Area, rec.manifest(manifest), manifest})
	}
	defer wait.Announce(p.Log, fmt.Sprintf("the check of %d stored files", len(files)), 0)()
	for sound = true; len(files) > 0; {
		good, err := p.readChecked(ctx, files, io.Discard)
		for _, file := range files[:good] {
			p.verdicts[file.id.key()] = true
		}
		if !errors.Is(err, fsys.ErrDamaged) || good == len(files) {
			return sound, err
		}
		bad := files[good]
		p.Log.Warn().Msgf("publishing `%s` anew: %v", bad.path, err)
		p.damageMarks = append(p.damageMarks, path.Join(bad.area.Dir, damagedPrefix+string(bad.id.key())))
		p.verdicts[bad.id.key()], sound, files = false, false, files[good+1:]
	}
	return sound, nil
}

// readChecked copies files to out in one call, and returns how many came before the first that is damaged.
func (r *Repo) readChecked(ctx context.Context, files []stored, out io.Writer) (good int, err error) {
	var paths []string
	for _, file := range files {
		paths = append(paths, file.path)
	}
	reader, writer := io.Pipe()
	go func() { _ = writer.CloseWithError(r.FS.Read(ctx, paths, writer)) }()
	defer reader.Close() //nolint:errcheck // This ends the reading.
	for i, file := range files {
		sum := crc32.NewIEEE()
		_, err := io.CopyN(io.MultiWriter(sum, out), reader, file.id.size())
		if errors.Is(err, io.EOF) || err == nil && sum.Sum32() != file.id.sum() {
			err = fsys.ErrDamaged
		}
		if err != nil {
			return i, err
		}
	}
	return len(files), nil
}
