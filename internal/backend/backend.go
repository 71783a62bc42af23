// Package backend lists and opens the stack states at a path or a backend URL. It never writes to a backend.
//
// It links the cloud SDKs, so only cmd/truce may import it.
package backend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/truce-iac/truce/internal/statefile"
)

// remoteTimeout bounds one listing or one download, including retries, so that a stalled server fails the run.
const remoteTimeout = 15 * time.Minute

var urlScheme = regexp.MustCompile(`^([a-zA-Z][a-zA-Z0-9+.-]+)://`)

// ListSources returns each state at the locations once, in an order that does not depend on that of the locations.
// A location is a file, a directory, a backend URL, or "-" for stdin. One that cannot be listed, or a URL without
// stacks, yields a source with Err set.
func ListSources(ctx context.Context, locations []string, stdin io.Reader) []statefile.Source {
	var sources []statefile.Source
	for _, location := range locations {
		match := urlScheme.FindStringSubmatch(location)
		switch {
		case location == statefile.StdinLocation:
			sources = append(sources, statefile.Source{
				Location: location, Required: true,
				Open: func(context.Context) (io.ReadCloser, error) { return io.NopCloser(stdin), nil },
			})
		case match == nil:
			sources = append(sources, listPath(location)...)
		default:
			listed, err := listURL(ctx, strings.ToLower(match[1]), location)
			if err == nil && len(listed) == 0 {
				err = errors.New("the backend has no stacks; expected the URL that `pulumi login` was given")
			}
			if err != nil {
				listed = []statefile.Source{{Location: redactURL(location), Required: true, Err: err}}
			}
			sources = append(sources, listed...)
		}
	}
	rank := map[bool]int{true: 0, false: 1} // of two sources at one location, the required one is kept
	slices.SortFunc(sources, func(a, b statefile.Source) int {
		return cmp.Or(strings.Compare(a.Location, b.Location), rank[a.Required]-rank[b.Required])
	})
	return slices.CompactFunc(sources, func(a, b statefile.Source) bool { return a.Location == b.Location })
}

func listURL(ctx context.Context, scheme, location string) ([]statefile.Source, error) {
	if scheme == "file" {
		return listFileURL(location)
	}
	backendURL, err := url.Parse(location)
	if err != nil {
		return nil, errors.New("invalid URL") // the parser's error quotes the URL, which may hold a credential
	}
	ctx, cancel := context.WithTimeout(ctx, remoteTimeout)
	defer cancel()
	switch scheme {
	case "s3", "gs", "azblob":
		return listBucket(ctx, backendURL)
	case "https", "http":
		return listCloud(ctx, backendURL)
	}
	return nil, fmt.Errorf("unsupported URL scheme %q; expected file, s3, gs, azblob or https", scheme)
}

var urlCredentials = regexp.MustCompile(`://[^?]*@|\?.*`)

// redactURL removes the user information and the query of a URL, either of which may hold a credential.
func redactURL(location string) string {
	return urlCredentials.ReplaceAllStringFunc(location, func(part string) string {
		if part[0] == '?' {
			return ""
		}
		return "://"
	})
}

// newRemoteSource applies remoteTimeout to each download.
func newRemoteSource(location, stackName string, open func(context.Context) (io.ReadCloser, error)) statefile.Source {
	return statefile.Source{
		Location: location, StackName: stackName, Required: true, Reopenable: true, Remote: true,
		Open: func(ctx context.Context) (io.ReadCloser, error) {
			ctx, cancel := context.WithTimeout(ctx, remoteTimeout)
			body, err := open(ctx)
			if err != nil {
				cancel()
				return nil, err
			}
			return cancelingReader{body, cancel}, nil
		},
	}
}

// A cancelingReader releases its context when it is closed.
type cancelingReader struct {
	io.ReadCloser
	cancel context.CancelFunc
}

func (r cancelingReader) Close() error {
	defer r.cancel()
	return r.ReadCloser.Close()
}
