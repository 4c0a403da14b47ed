package hdfsupload

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"sparkship/hdfsupload/fsys"
	"sparkship/hdfsupload/kerberos"
	"sparkship/internal/hint"
	"sparkship/internal/redact"
)

// Check tries what a submit needs: Hadoop's settings and Kerberos if the store is on a cluster, and a real write to
// the store and to the local cache. It adds a finding for damaged layers, and for a store that suits Spark badly.
// Every failure has a hint.
func (s *Store) Check(ctx context.Context) []Finding {
	targets, err := s.targets(ctx)
	if err != nil {
		return []Finding{{Name: "store", Err: err}}
	}
	var stores, further []Finding
	for i, t := range targets {
		finding := Finding{Name: "store", Detail: t.String()}
		if i > 0 {
			finding.Name = "local cache"
		}
		looksPublic := false
		if err := t.try(ctx, func(r route) (err error) {
			finding.Detail = fmt.Sprintf("%s, as `%s`, by the %s route", t.location, r.User, r.name)
			looksPublic, err = r.Probe(ctx, !s.config.DryRun)
			return err
		}); err != nil {
			finding.Err = withHint(t.failed(err), t.fix(err, i > 0))
		} else if err := t.try(ctx, func(r route) error { return r.checkLayers(ctx) }); err != nil {
			further = append(further, Finding{Name: "stored layers", Err: withHint(err, "try again")})
		}
		if fatal, err := s.checkStaging(t, looksPublic); err != nil && finding.Err == nil {
			further = append(further, Finding{Name: "staging", Err: err, Minor: !fatal})
		}
		stores = append(stores, finding)
	}
	stores = append(stores, further...)
	if s.primary.isLocal() && (s.config.URI != "" || !s.config.YARN) {
		return stores
	}
	return append(s.checkCluster(stores[0].Err == nil), stores...)
}

func (r route) checkLayers(ctx context.Context) error {
	damaged, err := r.Damaged(ctx)
	if err != nil || len(damaged) == 0 {
		return err
	}
	return fsys.Final(hint.Errorf("submit the jobs that use them once with `--ship-refresh`, which publishes them anew",
		"archives that are cut short or have lost a block: %d, such as `%s`", len(damaged), r.URI(damaged[0])))
}

func (t target) fix(err error, isCache bool) string {
	switch cause := err.Error(); {
	case isCache:
		return "choose another place with `--ship-cache-dir`"
	case strings.Contains(cause, "quota"):
		return "free some space with `sparkship gc`, or ask for a larger quota"
	case strings.Contains(cause, "safe mode"):
		return "wait until the NameNode has left safe mode"
	case strings.Contains(cause, "no NameNode"):
		return "check that HDFS is up, and that HADOOP_CONF_DIR describes it"
	}
	return "have an administrator make the directory for you, or choose another with `--ship-store`"
}

func (s *Store) checkCluster(storeWorks bool) []Finding {
	c, err := s.cluster()
	if err != nil {
		return []Finding{{Name: "hadoop", Err: err}}
	}
	settings := Finding{Name: "hadoop", Detail: fmt.Sprintf("default file system %s, from %s", redact.StripURLs(c.conf.DefaultFS().String()), strings.Join(c.conf.Files, ", "))}
	if len(c.conf.Files) == 0 {
		settings.Detail = "no settings files"
		if s.config.YARN && s.config.URI == "" && s.primary.isLocal() {
			settings.Err = hint.With(errors.New("found no `core-site.xml`"), "set HADOOP_CONF_DIR or YARN_CONF_DIR")
		}
	}
	login := Finding{Name: "kerberos", Detail: "not used by this cluster"}
	if c.conf.Secure() {
		login.Detail = fmt.Sprintf("`%s`, from %s", c.user, c.login.Origin)
		switch err := c.login.Err; {
		case err == nil:
		case storeWorks || !fsys.IsFinal(err) && !errors.Is(err, kerberos.ErrNoTicket) && c.keytab == "":
			login.Detail += fmt.Sprintf("; left to Hadoop's own client: %v", err)
		default:
			login.Err = withHint(err, "check `--keytab` and `--principal` with `kinit -kt`")
		}
	}
	return []Finding{settings, login}
}
