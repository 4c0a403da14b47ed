// Package yarn asks the ResourceManager which tags belong to applications that have not ended.
package yarn

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net"
	"slices"

	krb "github.com/jcmturner/gokrb5/v8/client"

	"sparkship/hdfsupload/hadoopconf"
	"sparkship/hdfsupload/jvm"
	"sparkship/hdfsupload/wait"
)

const liveStates = "NEW,NEW_SAVING,SUBMITTED,ACCEPTED,RUNNING"

// Client asks the ResourceManagers that Conf names, and no default address.
type Client struct {
	Conf *hadoopconf.Conf
	User string
	// Login answers a demand for SPNEGO. It may be nil.
	Login  *krb.Client
	Runner jvm.Runner
}

// Live is the ResourceManager's answer.
type Live struct {
	// Applications has, for each tag in use, the id of an application that carries it.
	Applications map[string]string
	// OwnOnly says that other users' applications may be missing.
	OwnOnly bool
}

// Live asks the REST interface, and Hadoop's own client if that fails or may hold something back. That client always
// sees the user's own applications, but cannot tell whether it sees all.
func (c Client) Live(ctx context.Context, tags []string) (Live, error) {
	defer wait.Announce(c.Runner.Log, "each of the ResourceManager's answers", cliTimeout)()
	applications, restErr := c.askREST(ctx)
	if restErr == nil {
		return Live{Applications: applications}, nil
	}
	live := Live{Applications: map[string]string{}, OwnOnly: true}
	for some := range slices.Chunk(tags, maxTags) {
		applications, err := c.askCLI(ctx, some)
		if err != nil {
			c.Runner.Log.Debug().Err(err).Msg("Hadoop's own client cannot ask the ResourceManager either")
			if errors.Is(restErr, errNoAddress) {
				return Live{}, err
			}
			return Live{}, restErr
		}
		maps.Copy(live.Applications, applications)
	}
	return live, nil
}

var errNoAddress = errors.New("`yarn-site.xml` gives no address for it")

// addresses returns one of the ResourceManagers' services, such as webapp.address, and whether all have one.
func (c Client) addresses(service, defaultPort string) (addresses []string, all bool) {
	suffixes := []string{""}
	if c.Conf.Bool("yarn.resourcemanager.ha.enabled") {
		suffixes = nil
		for _, id := range c.Conf.List("yarn.resourcemanager.ha.rm-ids") {
			suffixes = append(suffixes, "."+id)
		}
	}
	for _, suffix := range suffixes {
		address := c.Conf.Get("yarn.resourcemanager." + service + suffix)
		host, port, err := net.SplitHostPort(address)
		if err != nil {
			host, port = cmp.Or(address, c.Conf.Get("yarn.resourcemanager.hostname"+suffix)), defaultPort
		}
		if host != "" && !net.ParseIP(host).IsUnspecified() {
			addresses = append(addresses, net.JoinHostPort(host, port))
		}
	}
	return addresses, len(addresses) > 0 && len(addresses) == len(suffixes)
}
