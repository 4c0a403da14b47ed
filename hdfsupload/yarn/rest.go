package yarn

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/jcmturner/gokrb5/v8/spnego"
)

const requestTimeout = 20 * time.Second

// askREST tries each ResourceManager. A standby redirects, which is passed over: the active one is on the list too.
func (c Client) askREST(ctx context.Context) (map[string]string, error) {
	scheme, service, port := "http", "webapp.address", "8088"
	if strings.EqualFold(c.Conf.Get("yarn.http.policy"), "HTTPS_ONLY") {
		scheme, service, port = "https", "webapp.https.address", "8090"
	}
	addresses, _ := c.addresses(service, port)
	failure := errNoAddress
	for _, address := range addresses {
		applications, err := c.askOne(ctx, scheme+"://"+address)
		if errors.Is(err, errFiltered) {
			// An application may have arrived between the list and the totals.
			applications, err = c.askOne(ctx, scheme+"://"+address)
		}
		if err == nil || errors.Is(err, errFiltered) {
			return applications, err
		}
		failure = err
	}
	return nil, failure
}

func (c Client) askOne(ctx context.Context, server string) (map[string]string, error) {
	var answer map[string]*struct {
		App []struct{ ID, User, ApplicationTags string }
	}
	if err := c.get(ctx, server+"/ws/v1/cluster/apps", url.Values{"states": {liveStates}}, &answer); err != nil {
		return nil, err
	}
	list, understood := answer["apps"]
	if !understood {
		return nil, fmt.Errorf("`%s` did not answer with a list of applications", server)
	}
	applications, users, listed := map[string]string{}, map[string]bool{}, 0
	if list != nil {
		listed = len(list.App)
		for _, app := range list.App {
			users[app.User] = true
			for tag := range strings.SplitSeq(app.ApplicationTags, ",") {
				applications[strings.ToLower(strings.TrimSpace(tag))] = app.ID
			}
		}
	}
	if len(users) > 1 {
		return applications, nil
	}
	return applications, c.checkComplete(ctx, server, listed)
}

// checkComplete notices a filter that only the server's own settings mention: its totals count what the list hides.
func (c Client) checkComplete(ctx context.Context, server string, listed int) error {
	var answer struct {
		ClusterMetrics struct{ AppsRunning, AppsPending int }
	}
	err := c.get(ctx, server+"/ws/v1/cluster/metrics", url.Values{}, &answer)
	if err == nil && answer.ClusterMetrics.AppsRunning+answer.ClusterMetrics.AppsPending > listed {
		return errFiltered
	}
	return nil
}

func (c Client) get(ctx context.Context, address string, query url.Values, answer any) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	query.Set("user.name", c.User)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address+"?"+query.Encode(), nil)
	if err != nil {
		return err
	}
	request.Header.Set("Accept", "application/json")
	client := http.Client{
		Transport:     &http.Transport{DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	response, err := client.Do(request)
	if err == nil && response.StatusCode == http.StatusUnauthorized && c.Login != nil {
		_ = response.Body.Close()
		if err = spnego.SetSPNEGOHeader(c.Login, request, "HTTP/"+strings.ToLower(request.URL.Hostname())); err == nil {
			response, err = client.Do(request)
		}
	}
	if transport := (*url.Error)(nil); errors.As(err, &transport) {
		return transport.Err
	} else if err != nil {
		return err
	}
	defer response.Body.Close() //nolint:errcheck // Only read.
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("`%s` answered %s", address, response.Status)
	}
	if err := json.NewDecoder(response.Body).Decode(answer); err != nil {
		return fmt.Errorf("reading the answer of `%s`: %w", address, err)
	}
	return nil
}
