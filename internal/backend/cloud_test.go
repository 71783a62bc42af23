package backend

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// startCloud serves two pages of stacks, and answers every other request with 429. It accepts the token "valid".
func startCloud(t *testing.T) (apiURL string, requestCount *atomic.Int64) {
	requestCount = &atomic.Int64{}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /api/user/stacks", func(w http.ResponseWriter, r *http.Request) {
		const stack = `{"orgName":"acme","projectName":%q,"stackName":%q}`
		switch r.URL.RawQuery {
		case "organization=acme":
			fmt.Fprintf(w, `{"stacks":[`+stack+`],"continuationToken":"a+b"}`, "app", "dev")
		case "continuationToken=a%2Bb&organization=acme":
			fmt.Fprintf(w, `{"stacks":[`+stack+`,`+stack+`],"continuationToken":null}`, "app", "prod", "vault", "prod")
		case "organization=acme&project=app":
			fmt.Fprintf(w, `{"stacks":[`+stack+`]}`, "app", "dev")
		case "organization=loop", "continuationToken=x&organization=loop":
			fmt.Fprint(w, `{"stacks":[],"continuationToken":"x"}`)
		default:
			fmt.Fprint(w, `{"stacks":[]}`)
		}
	})
	mux.HandleFunc("GET /api/stacks/acme/{project}/{stack}/export", func(w http.ResponseWriter, r *http.Request) {
		if r.PathValue("project") == "vault" {
			w.WriteHeader(http.StatusForbidden)
		}
		fmt.Fprint(w, r.PathValue("stack"))
	})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, http.MethodGet, r.Method)
		switch {
		case requestCount.Add(1)%2 == 1:
			w.Header().Set("Retry-After", "0")
			w.WriteHeader(http.StatusTooManyRequests)
		case r.Header.Get("Authorization") != "token valid":
			w.WriteHeader(http.StatusUnauthorized)
		default:
			mux.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	for _, name := range []string{"PULUMI_ACCESS_TOKEN", "PULUMI_BACKEND_URL", "PULUMI_API", "PULUMI_CREDENTIALS_PATH"} {
		t.Setenv(name, "")
	}
	t.Setenv("PULUMI_HOME", t.TempDir())
	return server.URL, requestCount
}

func TestCloudFollowsPagingAndRateLimits(t *testing.T) {
	api, _ := startCloud(t)
	t.Setenv("PULUMI_BACKEND_URL", api+"/")
	t.Setenv("PULUMI_ACCESS_TOKEN", "valid")
	assert.Equal(t, map[string]string{
		api + "/acme/app/dev": "dev", api + "/acme/app/prod": "prod", api + "/acme/vault/prod": "error: HTTP 403 Forbidden",
	}, readSources(t, api+"/acme"))
	assert.Equal(t, map[string]string{api + "/acme/app/dev": "dev"}, readSources(t, api+"/acme/app/"))
	assert.Equal(t, "acme/app/prod", ListSources(t.Context(), []string{api + "/acme/app/prod"}, nil)[0].StackName)
	for path, expected := range map[string]string{"/empty": "has no stacks", "/loop": "repeated", "/a/b/c/d": "invalid path"} {
		assert.Contains(t, readSources(t, api+path)[api+path], expected)
	}
}

func TestCloudCredentials(t *testing.T) {
	for name, c := range map[string]struct {
		stored, variable, expected string
		isEncrypted                bool
		isBackendURL, sendsRequest bool
	}{
		"stored token":                {stored: "valid", expected: "dev", sendsRequest: true},
		"variable overrides stored":   {stored: "expired", variable: "valid", expected: "dev", sendsRequest: true},
		"rejected token":              {stored: "expired", expected: "HTTP 401", sendsRequest: true},
		"encrypted file":              {isEncrypted: true, expected: "is encrypted"},
		"encrypted file and variable": {isEncrypted: true, variable: "valid", isBackendURL: true, expected: "dev", sendsRequest: true},
		"no token":                    {isBackendURL: true, expected: "no access token"},
		"unknown server":              {variable: "valid", expected: "not a known Pulumi backend"},
	} {
		t.Run(name, func(t *testing.T) {
			api, requestCount := startCloud(t)
			t.Setenv("PULUMI_ACCESS_TOKEN", c.variable)
			if c.isBackendURL {
				t.Setenv("PULUMI_BACKEND_URL", api)
			}
			if c.stored != "" || c.isEncrypted {
				credentials := fmt.Appendf(nil, `{"accounts":{%q:{"accessToken":%q}}}`, api, c.stored)
				if c.isEncrypted {
					credentials = []byte(`{"$pulumiSecureStore": 1, "data": "x"}`)
				}
				require.NoError(t, os.WriteFile(filepath.Join(os.Getenv("PULUMI_HOME"), "credentials.json"), credentials, 0o600))
			}
			assert.Contains(t, readSources(t, api+"/acme/app/dev")[api+"/acme/app/dev"], c.expected)
			assert.Equal(t, c.sendsRequest, requestCount.Load() > 0)
		})
	}
}
