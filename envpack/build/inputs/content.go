package inputs

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const (
	// Reading this much costs less than reading a memo.
	smallFile = 64 << 10
	// In a tree, a larger file is data: it counts as changed when it is touched, and is never read.
	largeFile = 32 << 20
	// File systems keep coarse times, so a file this fresh could change again and look the same.
	settleTime = 2 * time.Second
)

type file struct {
	// name is the path within a tree, or "" for a file that is an input by itself.
	name, path string
	info       fs.FileInfo
}

func (f file) stamp() string {
	stat := f.info.Sys().(*syscall.Stat_t)
	return fmt.Sprint(stat.Size, stat.Mtim, stat.Ctim, stat.Ino)
}

// content digests files. It reads them only if their stamps differ from last time.
func (d *Digester) content(ctx context.Context, kind Kind, root string, files []file) (string, error) {
	if len(files) == 1 && files[0].info.Size() <= smallFile {
		return read(ctx, files)
	}
	stamps, settled := sha256.New(), true
	for _, f := range files {
		_, _ = io.WriteString(stamps, f.name+"\x00"+f.stamp()+"\x00")
		changed := f.info.Sys().(*syscall.Stat_t).Ctim
		settled = settled && time.Since(time.Unix(changed.Unix())) > settleTime
	}
	state := hex.EncodeToString(stamps.Sum(nil))
	memoPath := filepath.Join(d.MemoDir, hashOf(string(kind)+" "+root))
	memo, _ := os.ReadFile(memoPath) // a memo that cannot be read or written only costs time
	if digest, ok := strings.CutPrefix(string(memo), state); ok && len(digest) == len(state) {
		return digest, nil
	}
	digest, err := read(ctx, files)
	if err == nil && settled && os.MkdirAll(d.MemoDir, 0o700) == nil {
		_ = os.WriteFile(memoPath, []byte(state+digest), 0o600)
	}
	return digest, err
}

// Forget removes the memos written before cutoff.
func (d *Digester) Forget(cutoff time.Time) {
	entries, _ := os.ReadDir(d.MemoDir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && len(entry.Name()) == 2*sha256.Size && info.ModTime().Before(cutoff) {
			_ = os.Remove(filepath.Join(d.MemoDir, entry.Name()))
		}
	}
}

func read(ctx context.Context, files []file) (string, error) {
	sum, buffer := sha256.New(), make([]byte, smallFile)
	for _, f := range files {
		inTree := f.name != ""
		_, _ = fmt.Fprintln(sum, f.name, f.info.Size(), inTree && f.info.Mode()&0o100 != 0)
		if !f.info.Mode().IsRegular() {
			return "", fmt.Errorf("`%s` is not a regular file", f.path)
		}
		source, err := os.Open(f.path)
		switch {
		case err != nil && !inTree:
			return "", err
		case err != nil: // the installer cannot read it either
			_, _ = io.WriteString(sum, f.stamp())
			continue
		case inTree && f.info.Size() > largeFile:
			_, _ = io.WriteString(sum, f.stamp())
		default:
			_, err = io.CopyBuffer(sum, Interruptible(ctx, source), buffer)
		}
		_ = source.Close()
		if err != nil {
			return "", err
		}
	}
	return hex.EncodeToString(sum.Sum(nil)), nil
}

func hashOf(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

// Interruptible returns a reader that fails once ctx has ended.
func Interruptible(ctx context.Context, r io.Reader) io.Reader { return interruptible{ctx, r} }

type interruptible struct {
	ctx context.Context
	r   io.Reader
}

func (i interruptible) Read(p []byte) (int, error) {
	if err := i.ctx.Err(); err != nil {
		return 0, err
	}
	return i.r.Read(p)
}
