package main

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

var (
	submitToYARN = []string{"spark-submit", "--master", "yarn", "--deploy-mode", "cluster"}
	archiveURI   = regexp.MustCompile(`hdfs://[^/\s]*(/[^#,\s]+\.tar\.gz)#`)
)

// submit times a Python job's submit as far as the stand-in. It verifies against HDFS that Spark was given every
// archive that was uploaded, that they all exist, and how many are new. It returns the new ones' paths.
func (u *user) submit(wantUploads int, options ...string) (sample, []string, error) {
	before, err := u.archives()
	if err != nil {
		return sample{}, nil, err
	}
	s, printed, err := u.run(slices.Concat(submitToYARN, options, []string{source("programs/job.py")})...)
	if err != nil {
		return s, nil, err
	}
	after, err := u.archives()
	if err != nil {
		return s, nil, err
	}
	var named, uploaded []string
	for _, match := range archiveURI.FindAllStringSubmatch(printed, -1) {
		named = append(named, match[1])
	}
	if len(named) == 0 || slices.ContainsFunc(named, func(path string) bool { return after[path] == nil }) {
		return s, nil, fmt.Errorf("the line for Spark names no archive on HDFS, or a missing one:\n%s", printed)
	}
	for path, info := range after {
		if old := before[path]; old != nil && sameUpload(old, info) {
			continue
		}
		if !slices.Contains(named, path) {
			return s, nil, fmt.Errorf("`%s` was uploaded, but the line for Spark lacks it:\n%s", path, printed)
		}
		uploaded = append(uploaded, path)
		s.Uploaded += float64(info.Size())
	}
	if len(uploaded) != wantUploads {
		return s, nil, fmt.Errorf("%d archives were uploaded, not %d:\n%s", len(uploaded), wantUploads, printed)
	}
	return s, uploaded, nil
}

func sameUpload(a, b fs.FileInfo) bool { return a.ModTime().Equal(b.ModTime()) }

// shipAfresh submits as a new user, who has an empty cache and an empty store.
func (l *lab) shipAfresh(t *tree) (sample, error) {
	u, err := l.newUserForRound()
	if err != nil {
		return sample{}, err
	}
	u.activate(t.dir)
	s, _, err := u.submit(1)
	if err != nil {
		return s, err
	}
	l.shipped[t] = u
	return s, t.couldPackTo(s.Uploaded)
}

// couldPackTo catches an archive that lacks a large file, or holds ten copies as one. These trees pack to about a third.
func (t *tree) couldPackTo(bytes float64) error {
	if bytes < float64(t.Bytes)/5 {
		return fmt.Errorf("an archive of %s cannot hold all %s of `%s`", size(bytes), size(float64(t.Bytes)), t.dir)
	}
	return nil
}

func submitFirst(l *lab, t *tree) (trial, error) {
	return func() (sample, error) { return l.shipAfresh(t) }, nil
}

func submitUnchanged(l *lab, t *tree) (trial, error) {
	return func() (sample, error) {
		if l.shipped[t] == nil {
			if _, err := l.shipAfresh(t); err != nil {
				return sample{}, err
			}
		}
		s, _, err := l.shipped[t].submit(0)
		return s, err
	}, nil
}

func submitMissingImport(l *lab, t *tree) (trial, error) {
	return func() (sample, error) {
		if l.shipped[t] == nil {
			if _, err := l.shipAfresh(t); err != nil {
				return sample{}, err
			}
		}
		u, module := l.shipped[t], fmt.Sprint("missing", time.Now().UnixNano())
		script := u.file("check/job.py")
		if err := writeFile(script, "import numpy\nimport "+module+"\n"); err != nil {
			return sample{}, err
		}
		s, printed, err := u.run(slices.Concat([]string{"sh", "-c", `"$@"; test $? = 125`, "sh"}, submitToYARN, []string{script})...)
		if err == nil && !strings.Contains(printed, module) {
			err = fmt.Errorf("the error does not name `%s`:\n%s", module, printed)
		}
		return s, err
	}, nil
}

func submitEdited(l *lab, t *tree) (trial, error) {
	u, err := l.newUser()
	if err != nil {
		return nil, err
	}
	u.activate(filepath.Join(t.dir, "env"))
	_, _, err = u.submit(2)
	return func() (sample, error) {
		code := fmt.Sprintf("REVISION = %d\n", time.Now().UnixNano())
		if err := writeFile(filepath.Join(t.dir, "project/src/pipeline/edited.py"), code); err != nil {
			return sample{}, err
		}
		s, uploaded, err := u.submit(1)
		if err != nil {
			return s, err
		}
		return s, l.findInArchive(uploaded[0], "pipeline/edited.py", code)
	}, err
}

func (l *lab) findInArchive(path, suffix, want string) error {
	file, err := l.cluster.HDFS.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		return err
	}
	for archive := tar.NewReader(unzipped); ; {
		header, err := archive.Next()
		if err != nil {
			return fmt.Errorf("`%s` lacks the edited `%s`: %w", path, suffix, err)
		}
		if strings.HasSuffix(header.Name, suffix) {
			if got, err := io.ReadAll(archive); err != nil || string(got) == want {
				return err
			}
		}
	}
}

// submitSpec has sparkship build the venv's packages from a file, with uv. A project adds a code archive.
func submitSpec(name string, archives int) setUp {
	return func(l *lab, _ *tree) (trial, error) {
		project, err := l.prepare("project")
		if err != nil {
			return nil, err
		}
		u, err := l.newUser()
		if err != nil {
			return nil, err
		}
		u.exports = []string{"SPARKSHIP_UV=" + l.program("installers", "uv"), "SPARKSHIP_PYTHON=" + l.program("python", "python")}
		options := []string{"--ship-env", filepath.Join(project, name)}
		_, _, err = u.submit(archives, options...)
		time.Sleep(settling)
		return func() (sample, error) {
			s, _, err := u.submit(0, options...)
			return s, err
		}, err
	}
}

func submitJar(throughSparkship bool) setUp {
	return func(l *lab, t *tree) (trial, error) {
		u, err := l.newUser()
		if err != nil {
			return nil, err
		}
		u.activate(t.dir)
		command := slices.Concat(submitToYARN, []string{"--class", "org.example.Report", l.file("report.jar"), "--day", "7"})
		if !throughSparkship {
			u.path = append(u.path, filepath.Join(u.spark, "bin"))
		}
		return func() (sample, error) {
			s, printed, err := u.run(command...)
			if err == nil && printed != strings.Join(command[1:], "\n")+"\n" {
				err = errors.New("the line for Spark was changed:\n" + printed)
			}
			return s, err
		}, os.WriteFile(l.file("report.jar"), nil, 0o644)
	}
}
