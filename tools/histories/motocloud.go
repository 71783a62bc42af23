package main

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/truce-iac/truce/internal/testing/simcloud"
)

// A motoCloud is a history.Cloud on moto. Its proxy derives the event log from the IAM calls that succeed, and Edges
// reads moto's own state.
type motoCloud struct {
	motoURL string
	proxy   *httptest.Server

	mutex       sync.Mutex
	events      []simcloud.Event
	failingName string
	// readError is the first failure of a method that returns no error.
	readError error
}

func newMotoCloud(address string) *motoCloud {
	c := &motoCloud{motoURL: "http://" + address}
	var requestMutex sync.Mutex
	c.proxy = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost || r.ParseForm() != nil {
			http.Error(w, "expected an AWS Query API request", http.StatusBadRequest)
			return
		}
		// moto lacks this call, which the deletion of a user makes.
		if action := r.PostForm.Get("Action"); action == "ListServiceSpecificCredentials" {
			fmt.Fprintf(w, "<%[1]sResponse><%[1]sResult/></%[1]sResponse>", action)
			return
		}
		// moto changes a group's path only together with its name, so the group first gets a temporary name.
		requestMutex.Lock()
		defer requestMutex.Unlock()
		if name := r.PostForm.Get("NewGroupName"); name != "" && name == r.PostForm.Get("GroupName") {
			// If this call fails, so does the provider's.
			_, _ = c.callIAM(url.Values{"Action": {"UpdateGroup"}, "GroupName": {name}, "NewGroupName": {"temporary"}})
			r.PostForm.Set("GroupName", "temporary")
		}
		statusCode, body, err := c.forwardRequest(r.Header.Get("Authorization"), r.PostForm)
		if err != nil || statusCode >= http.StatusInternalServerError {
			// The provider retries a server error for an hour, and fails at once on a client error.
			w.WriteHeader(http.StatusBadRequest)
			fmt.Fprintf(w, "<ErrorResponse><Error><Code>MotoFailure</Code><Message>status %d</Message></Error></ErrorResponse>", statusCode)
			return
		}
		w.WriteHeader(statusCode)
		_, _ = w.Write(body) // The provider reports a truncated response.
	}))
	return c
}

// forwardRequest sends one call at a time, so that the log has moto's order.
func (c *motoCloud) forwardRequest(authorization string, form url.Values) (statusCode int, body []byte, err error) {
	request, err := http.NewRequest(http.MethodPost, c.motoURL, strings.NewReader(form.Encode()))
	if err != nil {
		return 0, nil, err
	}
	request.Header = http.Header{"Authorization": {authorization}, "Content-Type": {"application/x-www-form-urlencoded"}}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	if event, isChange := convertCall(form); isChange && response.StatusCode == http.StatusOK {
		c.events = append(c.events, event)
	}
	body, err = io.ReadAll(response.Body)
	return response.StatusCode, body, err
}

func (c *motoCloud) callIAM(form url.Values) ([]byte, error) {
	form.Set("Version", "2010-05-08")
	// moto selects the service by the credential scope, and checks no signature.
	statusCode, body, err := c.forwardRequest("AWS4-HMAC-SHA256 Credential=dummy/20200101/us-east-1/iam/aws4_request, SignedHeaders=host, Signature=0", form)
	if err == nil && statusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", form.Get("Action"), bytes.TrimSpace(body))
	}
	return body, err
}

var actionPattern = regexp.MustCompile(`^(Create|Delete|Attach|Detach|Put|Add|Remove)(Role|User|Group|Policy)(Policy|ToGroup|FromGroup)?$`)

// convertCall returns the event of an IAM call that creates or deletes an object or an edge.
func convertCall(form url.Values) (simcloud.Event, bool) {
	match := actionPattern.FindStringSubmatch(form.Get("Action"))
	if match == nil {
		return simcloud.Event{}, false
	}
	verb, noun, suffix := match[1], match[2], match[3]
	object := buildObject(simcloud.Kind(strings.ToLower(noun)), form.Get(noun+"Name"))
	if suffix == "" {
		if object.Kind == simcloud.Policy {
			object.Name = cmp.Or(form.Get("PolicyArn"), simcloud.ARN("", simcloud.Policy, form.Get("Path"), object.Name))
		}
		return simcloud.Event{Op: simcloud.Op(strings.ToLower(verb)), Object: object, By: "moto"}, true
	}
	event := simcloud.Event{Op: simcloud.Unlink, Edge: simcloud.Edge{Subject: object}, By: "moto"}
	if verb == "Attach" || verb == "Put" || verb == "Add" {
		event.Op = simcloud.Link
	}
	switch verb {
	case "Attach", "Detach":
		event.Edge.Relation, event.Edge.Member = simcloud.Attached, form.Get("PolicyArn")
	case "Add", "Remove":
		event.Edge.Relation, event.Edge.Member = simcloud.MemberOf, form.Get("GroupName")
	default:
		event.Edge.Relation, event.Edge.Member = simcloud.Inline, form.Get("PolicyName")
	}
	return event, true
}

func buildObject(kind simcloud.Kind, name string) simcloud.Object {
	return simcloud.Object{Account: simcloud.DefaultAccount, Kind: kind, Name: name}
}

func formatKind(kind simcloud.Kind) string {
	return strings.ToUpper(string(kind[:1])) + string(kind[1:])
}

func (c *motoCloud) Events() []simcloud.Event {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return slices.Clone(c.events)
}

func (c *motoCloud) Edges() []simcloud.Edge {
	type principal struct {
		RoleName, UserName, GroupName string
		Attached                      []string `xml:"AttachedManagedPolicies>member>PolicyArn"`
		RoleInline                    []string `xml:"RolePolicyList>member>PolicyName"`
		UserInline                    []string `xml:"UserPolicyList>member>PolicyName"`
		GroupInline                   []string `xml:"GroupPolicyList>member>PolicyName"`
		Groups                        []string `xml:"GroupList>member"`
	}
	var details struct {
		Roles  []principal `xml:"GetAccountAuthorizationDetailsResult>RoleDetailList>member"`
		Users  []principal `xml:"GetAccountAuthorizationDetailsResult>UserDetailList>member"`
		Groups []principal `xml:"GetAccountAuthorizationDetailsResult>GroupDetailList>member"`
	}
	body, err := c.callIAM(url.Values{
		"Action": {"GetAccountAuthorizationDetails"}, "Filter.member.1": {"Role"}, "Filter.member.2": {"User"}, "Filter.member.3": {"Group"},
	})
	if err == nil {
		err = xml.Unmarshal(body, &details)
	}
	c.readError = cmp.Or(c.readError, err)
	var edges []simcloud.Edge
	for kind, principals := range map[simcloud.Kind][]principal{simcloud.Role: details.Roles, simcloud.User: details.Users, simcloud.Group: details.Groups} {
		for _, p := range principals {
			for relation, members := range map[simcloud.Relation][]string{
				simcloud.Attached: p.Attached, simcloud.Inline: slices.Concat(p.RoleInline, p.UserInline, p.GroupInline), simcloud.MemberOf: p.Groups,
			} {
				for _, member := range members {
					edges = append(edges, simcloud.Edge{Subject: buildObject(kind, p.RoleName+p.UserName+p.GroupName), Relation: relation, Member: member})
				}
			}
		}
	}
	return edges
}

func (c *motoCloud) Create(o simcloud.Object, document string) error {
	noun := formatKind(o.Kind)
	form := url.Values{"Action": {"Create" + noun}, noun + "Name": {o.ShortName()}, "Path": {"/"}}
	if parameter := map[simcloud.Kind]string{simcloud.Role: "AssumeRolePolicyDocument", simcloud.Policy: "PolicyDocument"}[o.Kind]; parameter != "" {
		form.Set(parameter, document)
	}
	_, err := c.callIAM(form)
	return err
}

func (c *motoCloud) Link(e simcloud.Edge, document string) error {
	if e.Subject.Kind == "" {
		return errors.New("the subject does not exist")
	}
	noun := formatKind(e.Subject.Kind)
	form := map[simcloud.Relation]url.Values{
		simcloud.Attached: {"Action": {"Attach" + noun + "Policy"}, "PolicyArn": {e.Member}},
		simcloud.Inline:   {"Action": {"Put" + noun + "Policy"}, "PolicyName": {e.Member}, "PolicyDocument": {document}},
		simcloud.MemberOf: {"Action": {"AddUserToGroup"}, "GroupName": {e.Member}},
	}[e.Relation]
	form.Set(noun+"Name", e.Subject.Name)
	_, err := c.callIAM(form)
	return err
}

func (c *motoCloud) FailNext(logicalName string, _ ...simcloud.Op) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.failingName = logicalName
}

func (c *motoCloud) ClearFaults() { c.FailNext("") }

func (*motoCloud) InstallNative(string) {}

// runOperation calls operation unless FailNext named the resource, and logs the failure.
func (c *motoCloud) runOperation(logicalName string, operation func() error) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	err := simcloud.ErrInjected
	if c.failingName == logicalName {
		c.failingName = ""
	} else {
		c.mutex.Unlock()
		err = operation()
		c.mutex.Lock()
	}
	if err != nil {
		c.events = append(c.events, simcloud.Event{Op: simcloud.Refuse, Err: err, By: logicalName})
	}
	return err
}

// reset empties the account and the log, and returns readError.
func (c *motoCloud) reset() error {
	readError := c.readError
	c.events, c.readError = nil, nil
	response, err := http.Post(c.motoURL+"/moto-api/reset", "", nil)
	if err != nil {
		return err
	}
	return errors.Join(readError, response.Body.Close())
}
