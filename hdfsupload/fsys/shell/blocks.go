package shell

import (
	"context"
	"path"
	"slices"
	"strings"

	"sparkship/hdfsupload/hadoopconf"
)

// checksumsPerCall keeps a call well within callTimeout, although it asks about one block at a time.
const checksumsPerCall = 500

// LostBlocks implements fsys.BlockChecker. For a file's checksum, a DataNode must answer for each block, and no data moves.
func (f FS) LostBlocks(ctx context.Context, files []string) ([]string, error) {
	// Hadoop 2's complaint names no file, so the sound ones are told by their lines of output.
	sound := map[string]bool{}
	for some := range slices.Chunk(files, checksumsPerCall) {
		sums, err := f.run(ctx, command{name: "checksum", paths: some, tolerated: []string{"Fail to get block", "No such file", "does not exist"}})
		if err != nil {
			return nil, err
		}
		for line := range strings.Lines(sums) {
			uri, _, _ := strings.Cut(line, "\t")
			_, p := hadoopconf.SplitURI(uri)
			sound[path.Clean(p)] = true
		}
	}
	lost := slices.DeleteFunc(slices.Clone(files), func(file string) bool { return sound[file] })
	// A `gc` may have removed some meanwhile.
	left, err := f.Look(ctx, lost)
	return slices.DeleteFunc(lost, func(file string) bool { _, exists := left[file]; return !exists }), err
}
