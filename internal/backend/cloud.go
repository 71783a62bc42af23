package backend

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/hashicorp/go-retryablehttp"

	"github.com/truce-iac/truce/internal/statefile"
	"github.com/truce-iac/truce/internal/version"
)

const (
	cloudAPIURL     = "https://api.pulumi.com"
	cloudConsoleURL = "https://app.pulumi.com"
	maxListPageSize = 64 << 20
	// maxRetryCount outlasts a rate limit of about two minutes when the server sends no Retry-After.
	maxRetryCount = 8
)

// A cloudClient calls the REST API of Pulumi Cloud or of a self-hosted installation.
type cloudClient struct {
	apiURL, accessToken string
	http                *retryablehttp.Client
}

// listCloud lists the stacks that the access token can read. The path of backendURL narrows them to
// /ORGANIZATION, /ORGANIZATION/PROJECT or /ORGANIZATION/PROJECT/STACK.
func listCloud(ctx context.Context, backendURL *url.URL) ([]statefile.Source, error) {
	filter := strings.FieldsFunc(backendURL.Path, func(r rune) bool { return r == '/' })
	if len(filter) > 3 {
		return nil, errors.New("invalid path; expected /ORGANIZATION, /ORGANIZATION/PROJECT or /ORGANIZATION/PROJECT/STACK")
	}
	client, err := newCloudClient(backendURL.Scheme + "://" + backendURL.Host)
	if err != nil {
		return nil, err
	}
	if len(filter) == 3 {
		return []statefile.Source{client.newSource(filter...)}, nil
	}
	query := url.Values{}
	for i, name := range filter {
		query.Set([]string{"organization", "project"}[i], name)
	}
	var sources []statefile.Source
	for seenTokens := map[string]bool{}; ; {
		page, err := client.getStackPage(ctx, query)
		if err != nil {
			return nil, fmt.Errorf("list stacks: %w", err)
		}
		for _, stack := range page.Stacks {
			sources = append(sources, client.newSource(stack.Organization, stack.Project, stack.Name))
		}
		if page.ContinuationToken == "" {
			return sources, nil
		} else if seenTokens[page.ContinuationToken] {
			return nil, errors.New("list stacks: the server repeated a continuationToken")
		}
		seenTokens[page.ContinuationToken] = true
		query.Set("continuationToken", page.ContinuationToken)
	}
}

// newCloudClient takes PULUMI_ACCESS_TOKEN, or else the token that `pulumi login` stored for apiURL. It sends the
// variable only to a server that is known as a Pulumi backend, so that a mistyped URL cannot receive it.
func newCloudClient(apiURL string) (*cloudClient, error) {
	if apiURL == cloudConsoleURL {
		apiURL = cloudAPIURL
	}
	account, err := readStoredAccount(apiURL)
	isKnown := account.AccessToken != "" || slices.ContainsFunc(
		[]string{cloudAPIURL, os.Getenv("PULUMI_BACKEND_URL"), os.Getenv("PULUMI_API")},
		func(known string) bool { return strings.TrimSuffix(known, "/") == apiURL })
	token := cmp.Or(strings.TrimSpace(os.Getenv("PULUMI_ACCESS_TOKEN")), account.AccessToken)
	switch {
	case err != nil && (token == "" || !isKnown):
		return nil, fmt.Errorf("read Pulumi's stored credentials: %w", err)
	case !isKnown:
		return nil, fmt.Errorf("not a known Pulumi backend; run `pulumi login %s`, or set PULUMI_BACKEND_URL to that URL", apiURL)
	case token == "":
		return nil, fmt.Errorf("no access token; set PULUMI_ACCESS_TOKEN, or run `pulumi login %s`", apiURL)
	}
	client := retryablehttp.NewClient() // retries 429 and 5xx, and honours Retry-After
	client.Logger, client.RetryMax, client.ErrorHandler = nil, maxRetryCount, retryablehttp.PassthroughErrorHandler
	if transport, ok := client.HTTPClient.Transport.(*http.Transport); ok && account.Insecure {
		transport.TLSClientConfig = &tls.Config{InsecureSkipVerify: true} //nolint:gosec // `pulumi login --insecure`
	}
	return &cloudClient{apiURL, token, client}, nil
}

// newSource takes the organization, project and name of a stack.
func (c *cloudClient) newSource(nameParts ...string) statefile.Source {
	path := "/api/stacks"
	for _, part := range nameParts {
		path += "/" + url.PathEscape(part)
	}
	name := strings.Join(nameParts, "/")
	return newRemoteSource(c.apiURL+"/"+name, name, func(ctx context.Context) (io.ReadCloser, error) {
		return c.getBody(ctx, path+"/export")
	})
}

type stackPage struct {
	Stacks []struct {
		Organization string `json:"orgName"`
		Project      string `json:"projectName"`
		Name         string `json:"stackName"`
	} `json:"stacks"`
	ContinuationToken string `json:"continuationToken"`
}

func (c *cloudClient) getStackPage(ctx context.Context, query url.Values) (page stackPage, err error) {
	body, err := c.getBody(ctx, "/api/user/stacks?"+query.Encode())
	if err != nil {
		return page, err
	}
	defer body.Close()
	if err := json.UnmarshalRead(io.LimitReader(body, maxListPageSize), &page); err != nil {
		return page, fmt.Errorf("the response is not a Pulumi stack list: %w", err)
	}
	return page, nil
}

func (c *cloudClient) getBody(ctx context.Context, path string) (io.ReadCloser, error) {
	request, err := retryablehttp.NewRequestWithContext(ctx, http.MethodGet, c.apiURL+path, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/vnd.pulumi+8")
	request.Header.Set("Authorization", "token "+c.accessToken)
	request.Header.Set("User-Agent", "truce/"+version.String())
	response, err := c.http.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusUnauthorized {
		return nil, fmt.Errorf("HTTP %s; check PULUMI_ACCESS_TOKEN, or renew the stored token with `pulumi login %s`",
			response.Status, c.apiURL)
	}
	return nil, fmt.Errorf("HTTP %s", response.Status)
}
