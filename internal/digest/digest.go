// Package digest is the name that content has in the cache, in the store and on a command line.
package digest

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
)

// A Digest is a SHA-256 sum. The zero value names nothing.
type Digest [sha256.Size]byte

// Of names some bytes.
func Of(content []byte) Digest { return sha256.Sum256(content) }

// Parse reads 64 lower-case hex digits.
func Parse(text string) (d Digest, ok bool) {
	sum, _ := hex.DecodeString(text)
	copy(d[:], sum)
	return d, d.String() == text
}

// String returns 64 hex digits.
func (d Digest) String() string { return hex.EncodeToString(d[:]) }

// Short returns the start that messages show.
func (d Digest) Short() string { return d.String()[:12] }

// MarshalText implements encoding.TextMarshaler.
func (d Digest) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Digest) UnmarshalText(text []byte) error {
	parsed, ok := Parse(string(text))
	if !ok {
		return fmt.Errorf("`%s` is not a digest", text)
	}
	*d = parsed
	return nil
}
