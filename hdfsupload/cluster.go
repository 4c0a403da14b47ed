package hdfsupload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	"sparkship/hdfsupload/fsys"
	"sparkship/hdfsupload/fsys/native"
	"sparkship/hdfsupload/fsys/shell"
	"sparkship/hdfsupload/hadoopconf"
	"sparkship/hdfsupload/host"
	"sparkship/hdfsupload/jvm"
	"sparkship/hdfsupload/kerberos"
	"sparkship/internal/environ"
	"sparkship/internal/hint"
)

// cluster is Hadoop as the job will see it.
type cluster struct {
	conf *hadoopconf.Conf
	// user is the job's name in HDFS.
	user string
	// keytab is the file that the job logs in with on this host, or "".
	keytab string
	login  kerberos.Login
	// needsJava is why only Hadoop's own client can act as that user, or nil.
	needsJava error
	runner    jvm.Runner
}

func (s *Store) loadCluster(ctx context.Context) (*cluster, error) {
	env, osUser := environ.Vars(s.config.Environ), s.userName(ctx, os.Geteuid())
	conf, err := hadoopconf.Load(hadoopconf.Sources{Environ: env, SparkHome: s.config.SparkHome, User: osUser, Overrides: s.config.Overrides})
	if err != nil {
		return nil, hint.With(err, "correct the file: Spark reads it too")
	}
	c := &cluster{conf: conf, keytab: keytabFile(s.config.Keytab, s.config.ClusterMode)}
	name, _ := host.JavaProperty(env, "HADOOP_USER_NAME")
	name = cmp.Or(env.Get("HADOOP_USER_NAME"), name, osUser)
	switch tokens := env.Get("HADOOP_TOKEN_FILE_LOCATION"); {
	case !conf.Secure():
		env = env.With("HADOOP_USER_NAME", name)
	case tokens != "" && c.keytab == "":
		c.login.Origin, c.needsJava = fmt.Sprintf("the delegation tokens in `%s`", tokens), errors.New("the job has delegation tokens")
		name = cmp.Or(kerberos.TokenOwner(tokens), name)
	default:
		c.login = kerberos.Open(ctx, env, s.config.Principal, c.keytab)
		name, c.needsJava = cmp.Or(c.login.Principal, osUser), c.login.Err
		if s.config.Principal != "" && c.keytab != "" {
			// Hadoop 2 does not log in from these variables. Hide the ticket cache, which may be someone else's.
			env = env.With("KRB5PRINCIPAL", c.login.Principal).With("KRB5KEYTAB", c.keytab).With("KRB5CCNAME", os.DevNull)
		}
	}
	if proxy := cmp.Or(s.config.ProxyUser, env.Get("HADOOP_PROXY_USER")); proxy != "" {
		name, env = proxy, env.With("HADOOP_PROXY_USER", proxy)
		c.needsJava = cmp.Or(c.needsJava, errors.New("the job runs as a proxy user"))
	}
	c.user = conf.ShortName(name, c.login.DefaultRealm)
	c.runner = jvm.Runner{Conf: conf, Environ: env, SparkHome: s.config.SparkHome, Krb5Conf: kerberos.ConfigFile(env), Log: s.config.Log}
	return c, nil
}

// keytabFile reads `--keytab` as spark-submit does. A `local:` one lies where the driver runs, so in cluster mode the
// submit itself goes by the ticket cache.
func keytabFile(given string, clusterMode bool) string {
	switch uri, err := url.Parse(given); {
	case !strings.HasPrefix(given, "local:") || err != nil:
		return given
	case clusterMode:
		return ""
	default:
		return uri.Path
	}
}

// connect chooses the routes to the configured store, and reaches its NameNode.
func (s *Store) connect(ctx context.Context, at location) target {
	if at.isLocal() {
		return s.localTarget(ctx, at)
	}
	c, err := s.cluster()
	if err != nil {
		return target{location: at, err: err}
	}
	isDefault := at.root == ""
	if at = at.resolve(ctx, c.conf, s.config.StagingDir, c.user); at.isLocal() {
		return s.localTarget(ctx, s.cacheLocation())
	}
	if holdsCredentials(at.FileSystem) {
		return target{err: errCredentials}
	}
	t := target{location: at}
	if at.Scheme == "hdfs" && at.Authority == "" {
		t.err = hint.With(fmt.Errorf("it names no NameNode, and the default file system is `%s`", c.conf.DefaultFS()),
			"set HADOOP_CONF_DIR, or name the NameNode in `--ship-store`")
		return t
	}
	common := s.newRepo(at, c.user)
	behind := c.conf.Behind(at.FileSystem, at.root)
	common.OwnRoot, common.Bucket = isDefault, behind.IsBucket()

	var addresses []string
	// A site can serve hdfs: with another class, such as a mount table, which the built-in client cannot follow.
	plainHDFS := behind.Scheme == "hdfs" &&
		strings.HasSuffix(cmp.Or(c.conf.Get("fs.hdfs.impl"), ".DistributedFileSystem"), ".DistributedFileSystem")
	if plainHDFS {
		addresses, t.err = c.conf.NameNodes(behind.Authority)
	}
	if t.err = cmp.Or(c.needsJava, t.err); t.err == nil && (!plainHDFS || at.Scheme != "hdfs") {
		t.err = fmt.Errorf("only Hadoop's own client serves `%s`", at.FileSystem)
	}
	if t.err == nil {
		client, direct := native.New(c.conf, addresses, c.user, c.login.Client, s.config.Log), common
		context.AfterFunc(ctx, client.Close)
		direct.Native = true
		if direct.FS, t.err = client, client.Connect(ctx); t.err == nil {
			t.routes = append(t.routes, route{&direct, at, RouteNative})
		}
	} else if len(addresses) > 0 && !fsys.IsFinal(t.err) {
		t.err = cmp.Or(native.Listening(ctx, addresses), t.err)
	}
	if fsys.IsFinal(t.err) {
		return t
	}

	if _, err := c.runner.Command(shell.Tool()); err != nil {
		if t.err != nil {
			t.err = fmt.Errorf("%w, and sparkship %w", t.err, err)
		}
		return t
	}
	common.FS, common.Slow = shell.FS{Runner: c.runner, FileSystem: at.FileSystem, User: c.user}, true
	t.routes = append(t.routes, route{&common, at, RouteShell})
	return t
}
