package main

import (
	"compress/gzip"
	"encoding/json/v2"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/stretchr/testify/assert"
)

// A fakeService implements the Pulumi Cloud endpoints that the CLI calls, for one organization, policy group, pack and
// empty stack. It is no evidence of what Pulumi Cloud accepts.
type fakeService struct {
	*httptest.Server
	mu               sync.Mutex
	createRequest    apitype.CreatePolicyPackRequest
	archive          []byte
	isPublished      bool
	requiredPolicies []apitype.RequiredPolicy
}

func newFakeService(t *testing.T) *fakeService {
	s, mux := &fakeService{}, http.NewServeMux()
	addRoute := func(pattern string, respond func(*http.Request) any) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			s.mu.Lock()
			defer s.mu.Unlock()
			body := respond(r)
			if raw, ok := body.([]byte); ok {
				_, _ = w.Write(raw)
				return
			}
			assert.NoError(t, json.MarshalWrite(w, body))
		})
	}
	addFixedRoute := func(pattern, body string) { addRoute(pattern, func(*http.Request) any { return []byte(body) }) }
	decodeBody := func(r *http.Request, target any) {
		body := r.Body
		if r.Header.Get("Content-Encoding") == "gzip" {
			var err error
			if body, err = gzip.NewReader(body); !assert.NoError(t, err) {
				return
			}
		}
		assert.NoError(t, json.UnmarshalRead(body, target))
	}
	const pack, stack = "/api/orgs/acme/policypacks/truce/versions/{version}", "/api/stacks/acme/demo/dev"

	addFixedRoute("GET /api/user", `{"githubLogin": "acme"}`)
	addFixedRoute("GET /api/capabilities", `{}`)

	addRoute("POST /api/orgs/acme/policypacks", func(r *http.Request) any {
		decodeBody(r, &s.createRequest)
		return apitype.CreatePolicyPackResponse{Version: 1, UploadURI: s.URL + "/archive"}
	})
	addRoute("PUT /archive", func(r *http.Request) any {
		var err error
		s.archive, err = io.ReadAll(r.Body)
		assert.NoError(t, err)
		return nil
	})
	addRoute("POST "+pack+"/complete", func(*http.Request) any {
		s.isPublished = true
		return nil
	})
	addRoute("GET "+pack, func(*http.Request) any {
		return apitype.GetPolicyPackResponse{Name: s.createRequest.Name, VersionTag: s.createRequest.VersionTag, Policies: s.createRequest.Policies}
	})
	addRoute("GET "+pack+"/schema", func(*http.Request) any {
		schemas := map[string]apitype.PolicyConfigSchema{}
		for _, p := range s.createRequest.Policies {
			schemas[p.Name] = *p.ConfigSchema
		}
		return apitype.GetPolicyPackConfigSchemaResponse{ConfigSchema: schemas}
	})
	addRoute("PATCH /api/orgs/acme/policygroups/production", func(r *http.Request) any {
		var req apitype.UpdatePolicyGroupRequest
		decodeBody(r, &req)
		s.requiredPolicies = []apitype.RequiredPolicy{{
			Name: req.AddPolicyPack.Name, VersionTag: req.AddPolicyPack.VersionTag, Config: req.AddPolicyPack.Config,
			PackLocation: s.URL + "/archive",
		}}
		return nil
	})
	addFixedRoute("GET /api/orgs/acme/policygroups/production", `{"name": "production"}`)
	addRoute("GET /archive", func(*http.Request) any { return s.archive })

	addFixedRoute("POST /api/stacks/acme/demo", `{}`)
	addFixedRoute("GET "+stack, `{"orgName": "acme", "projectName": "demo", "stackName": "dev"}`)
	addFixedRoute("GET "+stack+"/export", `{"version": 3, "deployment": {}}`)
	addRoute("POST "+stack+"/preview", func(*http.Request) any {
		return apitype.UpdateProgramResponse{UpdateID: "1", RequiredPolicies: s.requiredPolicies}
	})
	addFixedRoute("POST "+stack+"/{kind}/1", `{"version": 1, "token": "lease"}`)
	addFixedRoute("POST "+stack+"/{kind}/1/", `{}`)

	s.Server = httptest.NewServer(mux)
	t.Cleanup(s.Close)
	return s
}
