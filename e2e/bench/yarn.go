package main

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

func runJobWithSparkship(l *lab, t *tree) (trial, error) {
	u, err := l.newUser()
	if err != nil {
		return nil, err
	}
	u.spark = l.realSpark()
	u.activate(t.dir)
	if _, err := u.runJob(); err != nil {
		return nil, err
	}
	stored, err := u.archives()
	if err != nil || len(stored) != 1 {
		return nil, errors.Join(err, fmt.Errorf("the first run left %d archives on HDFS, not 1", len(stored)))
	}
	return func() (sample, error) {
		s, err := u.runJob()
		if err != nil {
			return s, err
		}
		now, err := u.archives()
		if err == nil && !maps.EqualFunc(stored, now, sameUpload) {
			err = errors.New("a second run uploaded the environment again")
		}
		return s, err
	}, nil
}

// runJobWithArchives follows the recipe in Spark's manual, with an archive that is already packed.
func runJobWithArchives(l *lab, t *tree) (trial, error) {
	u, err := l.newUser()
	if err != nil {
		return nil, err
	}
	u.spark = l.realSpark()
	u.path = []string{filepath.Join(u.spark, "bin")}
	archive := filepath.Join(u.dir, "environment.tar.gz")
	if _, _, err := u.run(l.condaPackCommand(t, archive)...); err != nil {
		return nil, err
	}
	info, err := os.Stat(archive)
	if err != nil {
		return nil, err
	}
	job := func() (sample, error) {
		s, err := u.runJob("--archives", archive+"#environment", "--conf", "spark.yarn.appMasterEnv.PYSPARK_PYTHON=./environment/bin/python")
		s.Uploaded = float64(info.Size()) // Spark stages it for each application.
		return s, err
	}
	_, err = job()
	return job, err
}

// runJob verifies the answer, which differs from run to run, and that the executor used a pandas that YARN unpacked.
func (u *user) runJob(options ...string) (sample, error) {
	n := 100_000 + time.Now().Unix()%10_000
	s, _, err := u.run(slices.Concat(submitToYARN, options, []string{source("programs/job.py"), strconv.FormatInt(n, 10)})...)
	if err != nil {
		return s, err
	}
	printed, err := u.cluster.Run("logs")
	if err != nil {
		return s, err
	}
	node, err := filepath.EvalSymlinks(u.cluster.NodeDir())
	if want := fmt.Sprintf("%d from %s/", n*(n-1)/2, node); err == nil && !strings.Contains(printed, want) {
		err = fmt.Errorf("the job did not print `%s`:\n%s", want, lastLines(printed))
	}
	return s, err
}
