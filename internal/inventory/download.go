package inventory

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// tokenVariable names the environment variable whose value is sent as a bearer token.
const tokenVariable = "TRUCE_INVENTORY_TOKEN"

var httpClient = &http.Client{Timeout: 2 * time.Minute, CheckRedirect: checkRedirect}

func checkRedirect(request *http.Request, previous []*http.Request) error {
	if request.URL.Scheme != "https" || len(previous) >= 10 {
		return errors.New("expected at most 10 redirects, all to https:// URLs")
	}
	request.Header.Del("Referer") // it would contain a presigned URL's query
	return nil
}

// IsURL reports whether an inventory's location is a URL and not a path.
func IsURL(location string) bool { return strings.Contains(location, "://") }

// openURL revalidates the cached copy of a URL and opens it. It never uses a copy that the server has not confirmed.
func openURL(ctx context.Context, client *http.Client, rawURL string) (*Inventory, error) {
	parsed, err := url.Parse(rawURL)
	if err != nil || parsed.Scheme != "https" {
		return nil, errors.New("expected a path or a valid https:// URL")
	}
	location := parsed.Scheme + "://" + parsed.Host + parsed.EscapedPath() // the rest can hold credentials
	cacheDirectory, err := os.UserCacheDir()
	if err != nil {
		return nil, fmt.Errorf("cache %s: %w", location, err)
	}
	cacheDirectory = filepath.Join(cacheDirectory, "truce", "inventories")
	if err := os.MkdirAll(cacheDirectory, 0o700); err != nil {
		return nil, fmt.Errorf("cache %s: %w", location, err)
	}
	cache := downloadCache{filepath.Join(cacheDirectory, salt("").digest(location))}
	path, err := cache.download(ctx, client, rawURL)
	if urlError, isURLError := errors.AsType[*url.Error](err); isURLError {
		err = urlError.Err
	}
	if err != nil {
		return nil, fmt.Errorf("download %s: %w", location, err)
	}
	inventory, err := openFile(path, location)
	if err != nil {
		_ = os.Remove(path) // download it again next time
	}
	return inventory, err
}

// A downloadCache keeps the latest copy of one URL. A copy is named after its ETag, so that concurrent downloads
// cannot pair one version's ETag with another's content.
type downloadCache struct{ pathPrefix string }

func (c downloadCache) getCopyPath(etag string) string {
	return c.pathPrefix + "-" + salt("").digest(etag)
}

// download returns the path of the current copy.
func (c downloadCache) download(ctx context.Context, client *http.Client, rawURL string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, rawURL, nil)
	if err != nil {
		return "", err
	}
	if token := os.Getenv(tokenVariable); token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	cachedETag, _ := os.ReadFile(c.pathPrefix + ".etag") // without one, the request is unconditional
	cachedPath := c.getCopyPath(string(cachedETag))
	if _, err := os.Stat(cachedPath); err == nil && len(cachedETag) > 0 {
		request.Header.Set("If-None-Match", string(cachedETag))
	}
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
	case http.StatusNotModified:
		return cachedPath, nil
	case http.StatusUnauthorized, http.StatusForbidden:
		return "", fmt.Errorf("HTTP status %d; use a presigned URL, or set %s to a bearer token", response.StatusCode, tokenVariable)
	default:
		return "", fmt.Errorf("HTTP status %d, expected 200", response.StatusCode)
	}
	etag := response.Header.Get("ETag")
	path := c.getCopyPath(etag)
	if err := writeAtomically(path, func(w io.Writer) error {
		_, err := io.Copy(w, http.MaxBytesReader(nil, response.Body, maxFileSize))
		return err
	}); err != nil {
		return "", err
	}
	if cachedPath != path {
		_ = os.Remove(cachedPath) // on Windows, another preview may have it open
	}
	return path, writeAtomically(c.pathPrefix+".etag", func(w io.Writer) error {
		_, err := io.WriteString(w, etag)
		return err
	})
}
