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

	"sparkship/hdfsupload/wait"
	"sparkship/internal/clock"
)

const requestTimeout = 20 * time.Second

// errUnproven is a list of applications that may not be all.
var errUnproven = errors.New("its totals do not confirm that it lists every application")

// eachServer tries each ResourceManager until one answers. A standby redirects, which is passed over: the active one
// is on the list too.
func (c Client) eachServer(ask func(server string) error) error {
	scheme, service, port := "http", "webapp.address", "8088"
	if strings.EqualFold(c.Conf.Get("yarn.http.policy"), "HTTPS_ONLY") {
		scheme, service, port = "https", "webapp.https.address", "8090"
	}
	addresses, _ := c.addresses(service, port)
	err := errNoAddress
	for _, address := range addresses {
		if err = ask(scheme + "://" + address); err == nil || errors.Is(err, errUnproven) || errors.Is(err, errNotFound) {
			break
		}
	}
	return err
}

// askREST returns an application for each tag in use, if the list is provably complete.
func (c Client) askREST(ctx context.Context) (applications map[string]string, err error) {
	err = c.eachServer(func(server string) (err error) {
		// An application may arrive between the list and the totals, and the totals hear late of one that has ended.
		for _, pause := range []time.Duration{0, 100 * time.Millisecond, 400 * time.Millisecond, 1500 * time.Millisecond} {
			if err := clock.Sleep(ctx, pause); err != nil {
				return err
			}
			if applications, err = c.list(ctx, server); !errors.Is(err, errUnproven) {
				break
			}
		}
		return err
	})
	return applications, err
}

type application struct{ ID, State, ApplicationTags string }

func (a application) tags() []string {
	return strings.Split(strings.ToLower(strings.ReplaceAll(a.ApplicationTags, " ", "")), ",")
}

func (c Client) list(ctx context.Context, server string) (map[string]string, error) {
	var answer map[string]*struct{ App []application }
	if err := c.get(ctx, server+"/ws/v1/cluster/apps", url.Values{"states": {liveStates}}, &answer); err != nil {
		return nil, err
	}
	list, understood := answer["apps"]
	if !understood {
		return nil, fmt.Errorf("`%s` did not answer with a list of applications", server)
	}
	applications, scheduled := map[string]string{}, 0
	if list != nil {
		for _, app := range list.App {
			if app.State == "ACCEPTED" || app.State == "RUNNING" {
				scheduled++
			}
			for _, tag := range app.tags() {
				applications[tag] = app.ID
			}
		}
	}
	// The server may filter the list without a word, but the scheduler's totals count what it hides.
	var totals struct {
		ClusterMetrics struct{ AppsRunning, AppsPending *int }
	}
	err := c.get(ctx, server+"/ws/v1/cluster/metrics", url.Values{}, &totals)
	if m := totals.ClusterMetrics; err != nil || m.AppsRunning == nil || m.AppsPending == nil || *m.AppsRunning+*m.AppsPending > scheduled {
		return nil, errUnproven
	}
	return applications, nil
}

// Tags returns the tags of an application, which may have ended. Only the REST interface shows them.
func (c Client) Tags(ctx context.Context, id string) ([]string, error) {
	defer wait.Announce(c.Runner.Log, "an answer from each ResourceManager", requestTimeout)()
	var answer struct{ App application }
	err := c.eachServer(func(server string) error {
		return c.get(ctx, server+"/ws/v1/cluster/apps/"+url.PathEscape(id), url.Values{}, &answer)
	})
	return answer.App.tags(), err
}

var errNotFound = errors.New("it does not know the application, or no longer")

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
	if response.StatusCode == http.StatusNotFound && strings.Contains(address, "/apps/") {
		return errNotFound
	}
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("`%s` answered %s", address, response.Status)
	}
	if err := json.NewDecoder(response.Body).Decode(answer); err != nil {
		return fmt.Errorf("reading the answer of `%s`: %w", address, err)
	}
	return nil
}
