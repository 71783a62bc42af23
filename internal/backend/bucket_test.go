package backend

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const keyPrefix = "team/.pulumi/stacks/"

// startReadOnlyServer fails the test on any request that could write, and returns its address.
func startReadOnlyServer(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, http.MethodGet, r.Method)
		handler(w, r)
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func startMoto(t *testing.T) *url.URL {
	if testing.Short() {
		t.Skip("starts moto_server")
	}
	executable, err := exec.LookPath("moto_server")
	if err != nil && os.Getenv("CI") != "true" {
		t.Skip("moto_server is not on PATH")
	}
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	address := listener.Addr().String()
	require.NoError(t, listener.Close())
	host, port, _ := net.SplitHostPort(address)
	server := exec.CommandContext(t.Context(), executable, "--host", host, "--port", port)
	require.NoError(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() })
	require.Eventually(t, func() bool {
		connection, err := net.Dial("tcp", address)
		return err == nil && connection.Close() == nil
	}, 3*time.Minute, 100*time.Millisecond)
	return &url.URL{Scheme: "http", Host: address}
}

func TestS3AgainstMoto(t *testing.T) {
	for name, setting := range map[string]string{
		"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_EC2_METADATA_DISABLED": "true", "AWS_PROFILE": "",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull, "S3_IGNORE_SUBDOMAIN_BUCKETNAME": "true",
	} {
		t.Setenv(name, setting)
	}
	moto := startMoto(t)
	putObject := func(path, content string) {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPut, moto.JoinPath(path).String(), strings.NewReader(content))
		require.NoError(t, err)
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		require.Equal(t, http.StatusOK, response.StatusCode)
	}
	putObject("state", "")
	for _, key := range []string{"app/dev.json", "app/dev.json.bak", "app/dev.json.gz", "app/x/y.json", "web/prod.json.zst", "../history/a.json"} {
		putObject("state/"+keyPrefix+key, key)
	}
	proxy, pageCount := httputil.NewSingleHostReverseProxy(moto), 0
	address := startReadOnlyServer(t, func(w http.ResponseWriter, r *http.Request) {
		if query := r.URL.Query(); query.Has("list-type") {
			pageCount++
			query.Set("max-keys", "2")
			r.URL.RawQuery = query.Encode()
		}
		proxy.ServeHTTP(w, r)
	})
	for _, query := range []string{
		"?region=us-east-1&use_path_style=true&endpoint=http://" + address,
		"?region=us-east-1&s3ForcePathStyle=true&disableSSL=true&awssdk=v2&endpoint=" + address,
	} {
		pageCount = 0
		assert.Equal(t, map[string]string{
			"s3://state/" + keyPrefix + "app/dev.json.gz":   "app/dev.json.gz",
			"s3://state/" + keyPrefix + "web/prod.json.zst": "web/prod.json.zst",
		}, readSources(t, "s3://state/team"+query))
		assert.Equal(t, 3, pageCount)
		assert.Contains(t, readSources(t, "s3://state"+query)["s3://state"], "has no stacks")
		assert.Contains(t, readSources(t, "s3://missing"+query)["s3://missing"], "error: list .pulumi/stacks/: ")
	}
}

// assertTwoStacks checks a server that lists app/dev.json and app/prod.json on two pages, and denies the second.
func assertTwoStacks(t *testing.T, bucketURL, query string) {
	actual := readSources(t, bucketURL+"/team/"+query)
	require.Len(t, actual, 2, actual)
	assert.Equal(t, "dev", actual[bucketURL+"/"+keyPrefix+"app/dev.json"])
	assert.Regexp(t, "^error: download: .*403", actual[bucketURL+"/"+keyPrefix+"app/prod.json"])
	assert.NotContains(t, fmt.Sprint(actual), "hunter2")
}

func TestGoogleCloudStorage(t *testing.T) {
	t.Setenv("GOOGLE_CREDENTIALS", "")
	t.Setenv("GOOGLE_OAUTH_ACCESS_TOKEN", "hunter2")
	address := startReadOnlyServer(t, func(w http.ResponseWriter, r *http.Request) {
		switch query := r.URL.Query(); {
		case query.Get("prefix") == keyPrefix && query.Get("pageToken") == "":
			fmt.Fprintf(w, `{"items":[{"name":"%sapp/dev.json"}],"nextPageToken":"next"}`, keyPrefix)
		case query.Get("pageToken") == "next":
			fmt.Fprintf(w, `{"items":[{"name":"%sapp/prod.json"}]}`, keyPrefix)
		case strings.HasSuffix(r.URL.Path, keyPrefix+"app/dev.json"):
			fmt.Fprint(w, "dev")
		default:
			w.WriteHeader(http.StatusForbidden)
		}
	})
	t.Setenv("STORAGE_EMULATOR_HOST", address)
	t.Setenv("GCE_METADATA_HOST", address)
	assertTwoStacks(t, "gs://state", "")

	t.Setenv("GOOGLE_CREDENTIALS", "{")
	assert.Contains(t, readSources(t, "gs://state")["gs://state"], "find Google credentials")
}

func TestAzureBlobStorage(t *testing.T) {
	t.Setenv("AZURE_STORAGE_KEY", "")
	t.Setenv("AZURE_STORAGE_SAS_TOKEN", "sig=hunter2")
	address := startReadOnlyServer(t, func(w http.ResponseWriter, r *http.Request) {
		const page = `<EnumerationResults><Blobs><Blob><Name>%s</Name><Properties><Content-Length>3</Content-Length>` +
			`<Last-Modified>Mon, 02 Jan 2006 15:04:05 GMT</Last-Modified></Properties></Blob></Blobs>` +
			`<NextMarker>%s</NextMarker></EnumerationResults>`
		w.Header().Set("Last-Modified", "Mon, 02 Jan 2006 15:04:05 GMT")
		switch query := r.URL.Query(); {
		case query.Get("sig") != "hunter2":
			w.WriteHeader(http.StatusUnauthorized)
		case query.Get("prefix") == keyPrefix && query.Get("marker") == "":
			fmt.Fprintf(w, page, keyPrefix+"app/dev.json", "next")
		case query.Get("marker") == "next":
			fmt.Fprintf(w, page, keyPrefix+"app/prod.json", "")
		case r.URL.Path == "/account/state/"+keyPrefix+"app/dev.json":
			fmt.Fprint(w, "dev")
		default:
			w.WriteHeader(http.StatusForbidden)
		}
	})
	assertTwoStacks(t, "azblob://state", "?storage_account=account&protocol=http&localemu=true&domain="+address)
}

func TestBucketErrorOmitsURLCredentials(t *testing.T) {
	err := newBucketError("list", &url.Error{Op: "Get", URL: "https://example.com/state?sig=hunter2", Err: os.ErrDeadlineExceeded})
	assert.EqualError(t, err, `list: Get "https://example.com/state": i/o timeout`)
}
