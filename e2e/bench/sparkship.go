package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"
)

// shipAfresh submits as a new user, who has an empty cache and an empty store.
func (l *lab) shipAfresh(t *tree) (sample, error) {
	u, err := l.newUserForRound()
	if err != nil {
		return sample{}, err
	}
	u.env = t.dir
	s, err := u.submit(everything)
	if err != nil {
		return s.sample, err
	}
	l.shipped[t] = u
	return s.sample, t.couldPackTo(s.Uploaded)
}

// couldPackTo catches an image that lacks a large file, or holds ten copies as one. These trees pack to about a third.
func (t *tree) couldPackTo(bytes float64) error {
	if bytes < float64(t.Bytes)/5 {
		return fmt.Errorf("layers of %s cannot hold all %s of `%s`", size(bytes), size(float64(t.Bytes)), t.dir)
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
		return l.shipped[t].hit()()
	}, nil
}

// newUserOf returns a user who has shipped an environment once.
func (l *lab) newUserOf(env string, options ...func(*user) error) (*user, submission, error) {
	u, err := l.newUser()
	for _, option := range options {
		if err == nil {
			err = option(u)
		}
	}
	if err != nil {
		return nil, submission{}, err
	}
	u.env = env
	s, err := u.submit(everything)
	return u, s, err
}

func current(*user) error { return nil }

// firstRelease gives a user sparkship 0.1.0.
func firstRelease(u *user) (err error) {
	u.bin, err = u.prepare("first_release")
	return err
}

func submitEdited(l *lab, t *tree) (trial, error) {
	u, _, err := l.newUserOf(filepath.Join(t.dir, "env"))
	return func() (sample, error) {
		code := fmt.Sprintf("REVISION = %d\n", time.Now().UnixNano())
		if err := writeFile(filepath.Join(t.dir, "project/src/pipeline/edited.py"), code); err != nil {
			return sample{}, err
		}
		s, err := u.submit(oneChange)
		if err != nil {
			return s.sample, err
		}
		return s.sample, l.findUploaded(s, "pipeline/edited.py", code)
	}, err
}

// withPackage installs a small package for as long as a trial takes. Each has another name, so that the figures do not
// rest on the size of one bucket.
func (l *lab) withPackage(t *tree, try func(file, code string) (sample, error)) (sample, error) {
	l.packages++
	name, lib := fmt.Sprint(addedPrefix, l.packages), filepath.Join(t.dir, "lib", "python3.11")
	code, err := os.ReadFile(filepath.Join(lib, "argparse.py"))
	module, metadata := name+"/__init__.py", name+"-1.0.dist-info/"
	for file, text := range map[string]string{
		module:                string(code),
		metadata + "METADATA": "Metadata-Version: 2.1\nName: " + name + "\nVersion: 1.0\n",
		metadata + "RECORD":   module + ",,\n" + metadata + "METADATA,,\n" + metadata + "RECORD,,\n",
	} {
		err = errors.Join(err, writeFile(filepath.Join(lib, "site-packages", file), text))
	}
	if err != nil {
		return sample{}, err
	}
	s, err := try(module, string(code))
	return s, errors.Join(err, t.removeAdded())
}

func submitAdded(l *lab, t *tree) (trial, error) {
	u, _, err := l.newUserOf(t.dir)
	return func() (sample, error) {
		return l.withPackage(t, func(file, code string) (sample, error) {
			s, err := u.submit(oneChange)
			if err != nil {
				return s.sample, err
			}
			return s.sample, l.findUploaded(s, file, code)
		})
	}, err
}

// inProject has a user work in one of the projects that e2e/bench/prepare makes.
func inProject(name string) func(*user) error {
	return func(u *user) (err error) {
		u.workDir, err = u.prepare(name)
		return err
	}
}

func submitProject(name string) setUp {
	return func(l *lab, t *tree) (trial, error) {
		u, s, err := l.newUserOf(t.dir, inProject(name))
		if err != nil {
			return nil, err
		}
		return u.hit(), l.findUploaded(s, "/part0/file1.sql", "-- 1\n"+strings.Repeat("select 1;\n", 100))
	}
}

// submitSpec has sparkship build the venv's packages from a file, with uv.
func submitSpec(name string) setUp {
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
		_, err = u.submit(everything, options...)
		return u.hit(options...), err
	}
}

// submitByShell reaches the store through a mount table, which only Hadoop's own client can, and counts its JVMs.
func submitByShell(release func(*user) error) setUp {
	return func(l *lab, t *tree) (trial, error) {
		u, _, err := l.newUserOf(t.dir, release)
		if err != nil {
			return nil, err
		}
		log, hadoop := filepath.Join(u.dir, "calls"), filepath.Join(u.dir, "bin", "hadoop")
		script := fmt.Sprintf("#!/bin/sh\nprintf . >>%s\nshift\nexec %s \"$@\"\n", shellquote.Join(log), shellquote.Join(l.fsShell()...))
		u.path = append(u.path, filepath.Dir(hadoop))
		hit := u.hit("--conf", "spark.hadoop.fs.viewfs.mounttable.all.link./user="+l.cluster.URI+"/user",
			"--conf", "spark.yarn.stagingDir=viewfs://all/user", "--ship-store", "viewfs://all"+u.home()+"/.sparkship")
		return func() (sample, error) {
			if err := os.RemoveAll(log); err != nil {
				return sample{}, err
			}
			s, err := hit()
			calls, missing := os.ReadFile(log)
			s.Own = float64(len(calls))
			return s, errors.Join(err, missing)
		}, errors.Join(writeFile(hadoop, script), os.Chmod(hadoop, 0o755))
	}
}

func submitJar(throughSparkship bool) setUp {
	return func(l *lab, t *tree) (trial, error) {
		u, err := l.newUser()
		if err != nil {
			return nil, err
		}
		u.env = t.dir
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
