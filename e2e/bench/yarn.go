package main

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The jobs in programs/. The plain one needs no package.
const pandasJob, plainJob = "job.py", "plain.py"

// The Sparks, by their place in the lab. The bare one names no jars, as Spark does when it comes from Apache or pip.
const siteSpark, bareSpark = "cluster/spark3", "bare"

// A tenant is a user of the real Spark, who has shipped the reference environment.
type tenant struct {
	*user
	// known says that the node has unpacked it.
	known bool
}

// tenantOf returns the one tenant of a Spark, so that its contenders need only one run between them that is not timed.
func (l *lab) tenantOf(spark string, t *tree) (*tenant, error) {
	if l.tenants[spark] == nil {
		u, _, err := l.newUserOf(t.dir)
		if err != nil {
			return nil, err
		}
		l.tenants[spark] = &tenant{user: u}
	}
	n := l.tenants[spark]
	n.spark = l.standInSpark()
	n.env = t.dir
	_, err := n.submit(anything) // Another tree of the same packages has yet to be hashed.
	n.spark = l.file(spark)
	return n, err
}

// meetNode has the node unpack the environment, unless it has.
func (n *tenant) meetNode(t *tree, job string) (err error) {
	if n.env = t.dir; !n.known {
		_, err = n.runJob(job, n.cluster.NodeDir())
		n.known = true
	}
	return err
}

func (n *tenant) runShipped(job string, want upload) (sample, error) {
	s, _, _, err := n.watchStore(want, func() (sample, error) { return n.runJob(job, n.cluster.NodeDir()) })
	return s, err
}

func runUnchanged(spark, job string) setUp {
	return func(l *lab, t *tree) (trial, error) {
		n, err := l.tenantOf(spark, t)
		return func() (sample, error) {
			if err := n.meetNode(t, job); err != nil {
				return sample{}, err
			}
			return n.runShipped(job, nothing)
		}, err
	}
}

func runAdded(spark string) setUp {
	return func(l *lab, t *tree) (trial, error) {
		n, err := l.tenantOf(spark, t)
		return func() (sample, error) {
			if err := n.meetNode(t, pandasJob); err != nil {
				return sample{}, err
			}
			return l.withPackage(t, func(string, string) (sample, error) { return n.runShipped(pandasJob, oneChange) })
		}, err
	}
}

// runOnNewNode takes the node's copies away, so that it must fetch the stored ones again.
func (n *tenant) runOnNewNode(t *tree) (sample, error) {
	n.env = t.dir
	copies := filepath.Join(n.cluster.NodeDir(), "local", "usercache", n.name, "filecache")
	if n.known {
		if _, err := output(exec.Command("sh", "-c", `chmod -R u+w "$0" && rm -r "$0"/*`, copies)); err != nil {
			return sample{}, err
		}
	}
	n.known = true
	return n.runShipped(pandasJob, nothing)
}

func runOnNewNode(l *lab, t *tree) (trial, error) {
	n, err := l.tenantOf(siteSpark, t)
	return func() (sample, error) { return n.runOnNewNode(t) }, err
}

func runFirstReleaseOnNewNode(l *lab, t *tree) (trial, error) {
	u, _, err := l.newUserOf(t.dir, firstRelease)
	if err != nil {
		return nil, err
	}
	u.spark = l.file(siteSpark)
	n := &tenant{user: u}
	return func() (sample, error) { return n.runOnNewNode(t) }, nil
}

// newPlainUser has no sparkship.
func (l *lab) newPlainUser(spark string) (*user, error) {
	u, err := l.newUser()
	u.spark, u.bin = l.file(spark), filepath.Join(l.file(spark), "bin")
	return u, err
}

// runWithArchives follows the recipe in Spark's manual, with an archive that is already packed.
func runWithArchives(spark string) setUp {
	return func(l *lab, t *tree) (trial, error) {
		u, err := l.newPlainUser(spark)
		return func() (sample, error) {
			s, err := u.runJob(pandasJob, l.cluster.NodeDir(), "--archives", filepath.Join(t.dir, "environment.tar.gz#environment"),
				"--conf", "spark.yarn.appMasterEnv.PYSPARK_PYTHON=./environment/bin/python")
			s.Uploaded = float64(t.Bytes) // Spark stages it for each application.
			return s, err
		}, err
	}
}

func runWithNoEnvironment(l *lab, _ *tree) (trial, error) {
	u, err := l.newPlainUser(bareSpark)
	return func() (sample, error) { return u.runJob(plainJob, "/") }, err
}

// runJob verifies the answer, which differs from run to run, and that the executor's Python lay below origin.
func (u *user) runJob(job, origin string, options ...string) (sample, error) {
	n := 100_000 + time.Now().Unix()%10_000
	s, _, err := u.run(slices.Concat(submitToYARN, options, []string{job, strconv.FormatInt(n, 10)})...)
	if err != nil {
		return s, err
	}
	printed, err := u.cluster.Run("logs")
	origin, unresolved := filepath.EvalSymlinks(origin)
	if err := errors.Join(err, unresolved); err != nil {
		return s, err
	}
	if want := fmt.Sprintf("%d from %s", n*(n-1)/2, origin); !strings.Contains(printed, want) {
		return s, fmt.Errorf("the job did not print `%s`:\n%s", want, lastLines(printed))
	}
	return s, nil
}
