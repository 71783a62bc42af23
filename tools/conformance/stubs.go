package main

import (
	"io"
	"net/http"
	"net/http/httputil"
	"strings"
)

// stubResponses answer the incidental provider calls that moto does not implement. None affects the relationship
// under test.
var stubResponses = []struct {
	// call is a prefix of the X-Amz-Target header, or the method and path.
	call, body string
}{
	{"SWBExternalService.ListTagsForResource", `{"Tags": []}`},
	{"SWBExternalService.ProvisionPermissionSet", `{"PermissionSetProvisioningStatus": {"RequestId": "0"}}`},
	{"SWBExternalService.DescribePermissionSetProvisioningStatus", `{"PermissionSetProvisioningStatus": {"Status": "SUCCEEDED"}}`},
	{"GET /v20180820/tags/", `<ListTagsForResourceResult><Tags/></ListTagsForResourceResult>`},
}

// newMotoProxy serves stubResponses, and forwards every other request to the address moto, whatever its host.
func newMotoProxy(moto string) http.Handler {
	proxy := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host, r.Out.URL.RawQuery = "http", moto, r.In.URL.RawQuery
		},
		Transport:    &http.Transport{},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for _, stub := range stubResponses {
			if r.Header.Get("X-Amz-Target") == stub.call || strings.HasPrefix(r.Method+" "+r.URL.Path, stub.call) {
				_, _ = io.WriteString(w, stub.body) // the provider reports a broken connection
				return
			}
		}
		proxy.ServeHTTP(w, r)
	})
}
