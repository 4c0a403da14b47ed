// Package native is the route to HDFS through the Go client, with the deadlines and retries that it lacks.
package native

import (
	"context"
	"errors"
	"math"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/colinmarc/hdfs/v2"
	libconf "github.com/colinmarc/hdfs/v2/hadoopconf"
	krb "github.com/jcmturner/gokrb5/v8/client"

	"sparkship/hdfsupload/fsys"
	"sparkship/hdfsupload/hadoopconf"
	"sparkship/internal/clock"
)

const (
	// failoverPatience outlasts an automatic failover, fencing included. It applies while a standby answers.
	failoverPatience = 90 * time.Second
	// absencePatience applies while no NameNode answers at all.
	absencePatience = 2 * time.Second
	retryPause      = 500 * time.Millisecond
	// maxInterruptions is how often one call may lose an active NameNode.
	maxInterruptions = 3
)

// FS is one HDFS. Its methods may not be called concurrently, except Close.
type FS struct {
	options     hdfs.ClientOptions
	replication int
	blockSize   int64

	mutex   sync.Mutex
	session *session
}

// New prepares a client of these NameNodes that acts as user or, on a secure cluster, with login.
func New(conf *hadoopconf.Conf, addresses []string, user string, login *krb.Client) *FS {
	settings := libconf.HadoopConf{
		"dfs.namenode.kerberos.principal": conf.Get("dfs.namenode.kerberos.principal"),
		"dfs.encrypt.data.transfer":       conf.Get("dfs.encrypt.data.transfer"),
	}
	if login != nil {
		settings["dfs.data.transfer.protection"] = strings.Join(conf.List("dfs.data.transfer.protection"), ",")
	}
	f := &FS{options: hdfs.ClientOptionsFromConf(settings), blockSize: parseSize(conf.Get("dfs.blocksize"))}
	f.options.Addresses, f.options.User, f.options.KerberosClient = addresses, user, login
	f.options.UseDatanodeHostname = conf.Bool("dfs.client.use.datanode.hostname")
	f.replication, _ = strconv.Atoi(conf.Get("dfs.replication"))
	return f
}

// parseSize reads a number with Hadoop's binary suffixes, and gives 0 for anything else.
func parseSize(text string) int64 {
	digits := strings.TrimRight(strings.ToLower(text), "kmg")
	size, _ := strconv.ParseInt(digits, 10, 64)
	if len(digits) < len(text) {
		size *= int64(math.Pow(1024, float64(1+strings.Index("kmg", strings.ToLower(text[len(digits):])))))
	}
	return size
}

// Connect finds the active NameNode ahead of the first call.
func (f *FS) Connect(ctx context.Context) error {
	_, err := f.active(ctx)
	return err
}

// Close drops the connection without waiting for anything.
func (f *FS) Close() {
	f.swap(nil)
}

func (f *FS) swap(next *session) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.session != nil {
		f.session.close()
	}
	f.session = next
}

func (f *FS) active(ctx context.Context) (*session, error) {
	f.mutex.Lock()
	s := f.session
	f.mutex.Unlock()
	if s != nil {
		return s, nil
	}
	for start := time.Now(); ; {
		s, err := findActive(ctx, f.options)
		var patience time.Duration
		switch {
		case err == nil:
			f.swap(s)
			return s, nil
		case errors.As(err, new(notActive)):
			patience = failoverPatience
		case errors.As(err, new(unreachable)):
			patience = absencePatience
		default:
			return nil, err
		}
		if time.Since(start) > patience {
			return nil, fsys.Final(err)
		}
		if err := clock.Sleep(ctx, retryPause); err != nil {
			return nil, err
		}
	}
}

// do makes a repeatable call on the active NameNode, and follows a failover.
func (f *FS) do(ctx context.Context, call func(*hdfs.Client) error) error {
	for interruptions := 1; ; interruptions++ {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		s, err := f.active(ctx)
		if err != nil {
			return err
		}
		stop := context.AfterFunc(ctx, s.abort)
		err = s.run(call)
		if !stop() {
			f.Close()
			return ctx.Err()
		}
		if !errors.As(err, new(notActive)) && !errors.As(err, new(unreachable)) {
			return err
		}
		f.Close()
		if interruptions > maxInterruptions {
			return fsys.Final(err)
		}
		if err := clock.Sleep(ctx, time.Duration(interruptions-1)*4*retryPause); err != nil {
			return err
		}
	}
}
