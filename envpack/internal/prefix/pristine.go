package prefix

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"os"
	"slices"

	"sparkship/internal/disk"
)

// Hashes is a set of files' contents.
type Hashes map[[sha256.Size]byte]bool

// FromConda returns the files that conda installed under prefix just as they were in its packages.
func FromConda(prefix string) Hashes {
	hashes := Hashes{}
	hashes.add(disk.Glob(prefix, "conda-meta/*.json"), `"sha256": "`, 64, hex.DecodeString)
	return hashes
}

// RewrittenByConda returns the files into which conda wrote prefix as it installed them.
func RewrittenByConda(prefix string) Hashes {
	hashes := Hashes{}
	hashes.add(disk.Glob(prefix, "conda-meta/*.json"), `"sha256_in_prefix": "`, 64, hex.DecodeString)
	for hash := range FromConda(prefix) {
		delete(hashes, hash)
	}
	return hashes
}

// pristine returns the files that were made before the environment was, and so can spell its path only by chance.
func pristine(moves []Move, sites []string) Hashes {
	hashes := Hashes{}
	var seen []string
	for _, move := range moves {
		if dir := disk.Resolved(move.From); !slices.Contains(seen, dir) {
			seen = append(seen, dir)
			for hash := range FromConda(dir) {
				hashes[hash] = true
			}
		}
	}
	// A wheel may have been built in this very environment, so its files are passed over only where chance is likelier.
	if slices.ContainsFunc(moves, Move.isShort) {
		for _, site := range sites {
			hashes.add(disk.Glob(site, "*.dist-info/RECORD"), ",sha256=", 43, base64.RawURLEncoding.DecodeString)
		}
	}
	return hashes
}

// add takes the hashes that follow a mark. A record that cannot be read only makes more files be searched.
func (h Hashes) add(records []string, mark string, length int, decode func(string) ([]byte, error)) {
	for _, record := range records {
		text, _ := os.ReadFile(record)
		for piece := range bytes.SplitSeq(text, []byte(mark)) {
			if hash, err := decode(string(piece[:min(length, len(piece))])); err == nil && len(hash) == sha256.Size {
				h[[sha256.Size]byte(hash)] = true
			}
		}
	}
}
