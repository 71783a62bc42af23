package inventory

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOpenURL(t *testing.T) {
	for _, name := range []string{"XDG_CACHE_HOME", "HOME", "LocalAppData"} {
		t.Setenv(name, t.TempDir())
	}
	t.Setenv(tokenVariable, "token")
	var content []byte
	var downloadCount int
	publishInventory := func(stackCount int) {
		var err error
		content, err = os.ReadFile(writeStacks(t, generateStacks(stackCount, 2, false)))
		require.NoError(t, err)
	}
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		etag := fmt.Sprintf(`"%d"`, len(content))
		switch {
		case r.Header.Get("Authorization") != "Bearer token":
			w.WriteHeader(http.StatusForbidden)
		case r.URL.Path == "/redirect":
			http.Redirect(w, r, "http://"+r.Host, http.StatusFound)
		default:
			if r.Header.Get("If-None-Match") != etag {
				downloadCount++
			}
			w.Header().Set("ETag", etag)
			http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
		}
	}))
	defer server.Close()
	client := server.Client()
	client.CheckRedirect = checkRedirect
	const query = "?signature=sentinel"
	assertOpens := func(expectedStackCount, expectedDownloadCount int) {
		t.Helper()
		inventory, err := openURL(t.Context(), client, server.URL+"/inventory"+query)
		require.NoError(t, err)
		defer inventory.Close()
		assert.Len(t, inventory.header.Stacks, expectedStackCount)
		assert.Equal(t, expectedDownloadCount, downloadCount)
		assert.Equal(t, server.URL+"/inventory", inventory.location)
	}
	assertFails := func(url, expected string) {
		t.Helper()
		_, err := openURL(t.Context(), client, url+query)
		require.ErrorContains(t, err, expected)
		assert.NotContains(t, err.Error(), "sentinel")
	}

	publishInventory(1)
	assertOpens(1, 1)
	assertOpens(1, 1)
	publishInventory(5)
	assertOpens(5, 2)

	assertFails(server.URL+"/redirect", "https://")
	assertFails("http://"+server.Listener.Addr().String(), "https://")
	content = []byte("<html>Sign in</html>")
	assertFails(server.URL+"/inventory", ErrNotInventory.Error())
	publishInventory(5)
	assertOpens(5, 4)
	t.Setenv(tokenVariable, "")
	assertFails(server.URL+"/inventory", "HTTP status 403")
	server.Close()
	assertFails(server.URL+"/inventory", "download "+server.URL)
}
