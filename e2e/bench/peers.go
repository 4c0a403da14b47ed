package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// put uploads a file with Hadoop's shell, and verifies that all of it arrived.
func (u *user) put(file string) (sample, error) {
	s, _, err := u.run(append(u.fsShell(), "-put", file, u.home())...)
	if err != nil {
		return s, err
	}
	local, err := os.Stat(file)
	if err != nil {
		return s, err
	}
	stored, err := u.cluster.HDFS.Stat(u.home() + "/" + local.Name())
	if err == nil && stored.Size() != local.Size() {
		err = fmt.Errorf("HDFS holds %d of the %d bytes of `%s`", stored.Size(), local.Size(), file)
	}
	s.Put, s.Uploaded = s.Wall, float64(local.Size())
	return s, err
}

// packAndPut times a peer that writes a file of the given name, and the upload of that file.
func (l *lab) packAndPut(name string, command func(output string) []string) trial {
	return func() (sample, error) {
		u, err := l.newUserForRound()
		if err != nil {
			return sample{}, err
		}
		u.exports = []string{l.pexCache()}
		file := filepath.Join(u.dir, name)
		packing, _, err := u.run(command(file)...)
		if err != nil {
			return packing, err
		}
		s, err := u.put(file)
		s.Wall, s.CPU, s.Peak = s.Wall+packing.Wall, s.CPU+packing.CPU, max(s.Peak, packing.Peak)
		return s, err
	}
}

func (l *lab) pexCache() string { return "PEX_ROOT=" + filepath.Join(l.tools["peers"], "pex-cache") }

func packWithCondaPack(options ...string) setUp {
	return func(l *lab, t *tree) (trial, error) {
		return l.packAndPut("environment.tar.gz", func(output string) []string {
			return append([]string{l.program("conda", "conda-pack"), "--quiet", "--prefix", t.dir, "--output", output}, options...)
		}), nil
	}
}

func packWithVenvPack(l *lab, t *tree) (trial, error) {
	return l.packAndPut("environment.tar.gz", func(output string) []string {
		return []string{l.program("peers", "venv-pack"), "--quiet", "--prefix", t.dir, "--output", output}
	}), nil
}

func packWithPex(l *lab, _ *tree) (trial, error) {
	return l.packAndPut("environment.pex", func(output string) []string {
		return []string{l.program("peers", "pex"), "--requirement", source("requirements.txt"), "--output-file", output}
	}), nil
}

func putNothing(l *lab, _ *tree) (trial, error) {
	return func() (sample, error) {
		u, err := l.newUserForRound()
		if err != nil {
			return sample{}, err
		}
		file := filepath.Join(u.dir, "empty")
		if err := writeFile(file, ""); err != nil {
			return sample{}, err
		}
		return u.put(file)
	}, nil
}

// clusterPack has cluster-pack upload the requirements, and verifies whether it wrote a new pex.
func (u *user) clusterPack(wantUpload bool) (sample, error) {
	u.path, u.exports = []string{filepath.Dir(u.program("peers", "pex"))}, []string{u.pexCache()}
	file := filepath.Join(u.dir, "environment.pex")
	before, _ := os.Stat(file)
	s, _, err := u.run("python", "-c", "import sys, cluster_pack; cluster_pack.upload_spec(*sys.argv[1:])", source("requirements.txt"), file)
	if err != nil {
		return s, err
	}
	after, err := os.Stat(file)
	if err != nil {
		return s, err
	}
	if uploaded := before == nil || !sameUpload(before, after); uploaded != wantUpload {
		return s, errors.New("cluster-pack uploaded an unchanged environment")
	} else if uploaded {
		s.Uploaded = float64(after.Size())
	}
	return s, nil
}

func (l *lab) clusterPackAfresh() (s sample, err error) {
	if l.clusterPacked, err = l.newUserForRound(); err != nil {
		return s, err
	}
	return l.clusterPacked.clusterPack(true)
}

func uploadWithClusterPack(l *lab, _ *tree) (trial, error) { return l.clusterPackAfresh, nil }

func checkWithClusterPack(l *lab, _ *tree) (trial, error) {
	return func() (sample, error) {
		if l.clusterPacked == nil {
			if _, err := l.clusterPackAfresh(); err != nil {
				return sample{}, err
			}
		}
		return l.clusterPacked.clusterPack(false)
	}, nil
}

// walkWithFind prints what a stat cache must know of each entry.
func walkWithFind(l *lab, t *tree) (trial, error) {
	u, err := l.newUser()
	return func() (sample, error) {
		s, printed, err := u.run("find", t.dir, "-printf", `%y %m %s %T@ %C@ %i %P\n`)
		if lines := strings.Count(printed, "\n"); err == nil && int64(lines) < t.Files {
			err = fmt.Errorf("find listed %d of %d files", lines, t.Files)
		}
		return s, err
	}, err
}
