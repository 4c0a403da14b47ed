package yarn

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strings"
	"time"

	"sparkship/hdfsupload/jvm"
)

const (
	cliTimeout = 90 * time.Second
	// maxTags fit in one argument.
	maxTags = 1000
)

// askCLI halves the tags until it knows which are in use, because the listing does not show them.
func (c Client) askCLI(ctx context.Context, tags []string) (map[string]string, error) {
	if _, all := c.addresses("address", "8032"); !all {
		return nil, errNoAddress
	}
	application, err := c.anyTagged(ctx, tags)
	if err != nil || application == "" {
		return map[string]string{}, err
	}
	if len(tags) == 1 {
		return map[string]string{tags[0]: application}, nil
	}
	applications := map[string]string{}
	for _, half := range [][]string{tags[:len(tags)/2], tags[len(tags)/2:]} {
		found, err := c.askCLI(ctx, half)
		if err != nil {
			return nil, err
		}
		maps.Copy(applications, found)
	}
	return applications, nil
}

// anyTagged returns a live application with one of the tags, or "".
func (c Client) anyTagged(ctx context.Context, tags []string) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, cliTimeout, fmt.Errorf("it gave no answer in %s", cliTimeout))
	defer cancel()
	listing, err := c.Runner.Run(ctx, jvm.Call{
		Tool: jvm.Tool{
			Script: "yarn", Word: "application",
			Class: "org.apache.hadoop.yarn.client.cli.ApplicationCLI", ClassWords: []string{"application"},
		},
		Settings: []string{
			"yarn.resourcemanager.connect.max-wait.ms=2000", "yarn.resourcemanager.connect.retry-interval.ms=500",
			"yarn.client.failover-max-attempts=6", "ipc.client.connect.max.retries=1", "yarn.timeline-service.enabled=false",
		},
		Args: []string{"-list", "-appStates", liveStates, "-appTags", strings.Join(tags, ",")},
	})
	if err != nil {
		return "", err
	}
	total := regexp.MustCompile(`(?m)^Total number of applications.*: ?(\d+)\s*$`).FindStringSubmatch(listing)
	application := regexp.MustCompile(`application_\d+_\d+`).FindString(listing)
	if total == nil || (total[1] == "0") != (application == "") {
		return "", errors.New("`yarn application -list` printed no list of applications")
	}
	return application, nil
}
