package cloudconformance

import (
	"encoding/json/v2"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
)

type object = map[string]any

// A standInAPI serves the IAM policy methods of Resource Manager and Cloud Storage, one service perimeter, and
// GitHub's team memberships. Every project, bucket and team exists.
// It fails the test on any other request.
type standInAPI struct {
	t   *testing.T
	url string

	mutex sync.Mutex
	// policies is indexed by project or bucket name.
	policies map[string]iamPolicy
	// revision counts the writes of policies.
	revision int
	// perimeter is the one service perimeter, or nil.
	perimeter object
	// teams maps a team's slug, which is "team-" and its id, to the role of each member.
	teams map[string]map[string]string
}

type iamPolicy struct {
	Etag     string `json:"etag"`
	Bindings []struct {
		Role      string   `json:"role"`
		Members   []string `json:"members"`
		Condition object   `json:"condition,omitempty"`
	} `json:"bindings"`
}

func startAPI(t *testing.T) *standInAPI {
	a := &standInAPI{t: t, policies: map[string]iamPolicy{}, teams: map[string]map[string]string{}}
	mux := http.NewServeMux()
	for pattern, handle := range map[string]func(*http.Request) (int, any){
		"POST /v1/projects/{method}":                            a.handleProjectPolicy,
		"/storage/v1/b/{bucket}/iam":                            a.handleBucketPolicy,
		"GET /api/v3/orgs/{owner}":                              func(*http.Request) (int, any) { return http.StatusOK, object{"id": 1} },
		"GET /api/v3/orgs/{o}/teams/{slug}":                     a.handleTeam,
		"/v1/accessPolicies/1/servicePerimeters":                a.handlePerimeter,
		"/v1/accessPolicies/1/servicePerimeters/main":           a.handlePerimeter,
		"POST /api/graphql":                                     a.handleTeamMembersQuery,
		"POST /api/v3/orgs/{o}/teams":                           a.handleTeam,
		"GET /api/v3/organizations/1/team/{id}":                 a.handleTeam,
		"/api/v3/organizations/1/team/{id}/memberships/{login}": a.handleMembership,
		// The Google client library looks for default credentials although it has a token. GCE_METADATA_HOST sends it here.
		"GET /computeMetadata/": func(*http.Request) (int, any) { return http.StatusNotFound, object{} },
		"/": func(r *http.Request) (int, any) {
			t.Errorf("unexpected request: %s %s", r.Method, r.URL)
			return http.StatusForbidden, object{}
		},
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			a.mutex.Lock()
			defer a.mutex.Unlock()
			status, body := handle(r)
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(status)
			if body != nil {
				assert.NoError(t, json.MarshalWrite(w, body))
			}
		})
	}
	// The server is also the providers' HTTPS proxy, so that a request for another host ends here and fails the test.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !assert.NotEqual(t, http.MethodConnect, r.Method, "request for host %s", r.Host) {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		mux.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	a.url = server.URL
	return a
}

// listMembers returns the sorted members of a project, a bucket or a team id, in any role.
func (a *standInAPI) listMembers(target string) []string {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	members := slices.Collect(maps.Keys(a.teams["team-"+target]))
	for _, binding := range a.policies[target].Bindings {
		for _, member := range binding.Members {
			members = append(members, strings.TrimSuffix(strings.TrimPrefix(member, "user:"), "@example.com"))
		}
	}
	slices.Sort(members)
	return members
}

func (a *standInAPI) decodeBody(r *http.Request, into any) {
	assert.NoError(a.t, json.UnmarshalRead(r.Body, into))
}

func (a *standInAPI) handleProjectPolicy(r *http.Request) (int, any) {
	project, method, _ := strings.Cut(r.PathValue("method"), ":")
	if method == "getIamPolicy" {
		return http.StatusOK, a.getPolicy(project)
	}
	var request struct {
		Policy iamPolicy `json:"policy"`
	}
	a.decodeBody(r, &request)
	return a.setPolicy(project, request.Policy)
}

func (a *standInAPI) handleBucketPolicy(r *http.Request) (int, any) {
	if r.Method == http.MethodGet {
		return http.StatusOK, a.getPolicy(r.PathValue("bucket"))
	}
	var policy iamPolicy
	a.decodeBody(r, &policy)
	return a.setPolicy(r.PathValue("bucket"), policy)
}

func (a *standInAPI) getPolicy(target string) iamPolicy {
	if policy, found := a.policies[target]; found {
		return policy
	}
	return iamPolicy{Etag: "0000"}
}

// setPolicy replaces the whole policy, unless the request has a stale etag.
func (a *standInAPI) setPolicy(target string, policy iamPolicy) (int, any) {
	current := a.getPolicy(target).Etag
	if policy.Etag != "" && policy.Etag != current {
		return http.StatusConflict, object{"error": object{"code": http.StatusConflict, "message": "stale etag"}}
	}
	a.revision++
	policy.Etag = fmt.Sprintf("%04d", a.revision)
	a.policies[target] = policy
	return http.StatusOK, policy
}

// handleTeam creates or reads a team. A created team must be named "Team ID".
func (a *standInAPI) handleTeam(r *http.Request) (int, any) {
	team := struct {
		Name string `json:"name"`
	}{"Team " + r.PathValue("id") + strings.TrimPrefix(r.PathValue("slug"), "team-")}
	if r.Method == http.MethodPost {
		a.decodeBody(r, &team)
	}
	id, err := strconv.Atoi(strings.TrimPrefix(team.Name, "Team "))
	if err != nil {
		return http.StatusNotFound, object{"message": "Not Found"}
	}
	return http.StatusOK, object{"id": id, "name": team.Name, "slug": "team-" + strconv.Itoa(id), "privacy": "secret", "node_id": "T_1"}
}

func (a *standInAPI) handleMembership(r *http.Request) (int, any) {
	slug, login := "team-"+r.PathValue("id"), r.PathValue("login")
	switch r.Method {
	case http.MethodPut:
		var membership map[string]string
		a.decodeBody(r, &membership)
		if a.teams[slug] == nil {
			a.teams[slug] = map[string]string{}
		}
		a.teams[slug][login] = membership["role"]
	case http.MethodDelete:
		delete(a.teams[slug], login)
		return http.StatusNoContent, nil
	}
	if role, found := a.teams[slug][login]; found {
		return http.StatusOK, object{"role": role, "state": "active"}
	}
	return http.StatusNotFound, object{"message": "Not Found"}
}

func (a *standInAPI) handleTeamMembersQuery(r *http.Request) (int, any) {
	var query struct {
		Variables map[string]string `json:"variables"`
	}
	a.decodeBody(r, &query)
	edges := []object{}
	for login, role := range a.teams[query.Variables["teamSlug"]] {
		edges = append(edges, object{"node": object{"login": login}, "role": strings.ToUpper(role)})
	}
	return http.StatusOK, object{"data": object{"organization": object{"team": object{"members": object{"edges": edges}}}}}
}
