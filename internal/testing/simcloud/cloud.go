package simcloud

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
)

// The two behaviours of aws-native, by the releases on which they are modelled. The behaviour changes at 1.64.0.
const (
	NativeOld = "1.63.0"
	NativeNew = "1.74.1"
)

// ErrInjected is the failure that FailNext injects.
var ErrInjected = errors.New("injected failure")

// A Cloud is any number of AWS accounts. It is safe for concurrent use.
type Cloud struct {
	mu sync.Mutex
	store
	nativeVersion string
	profiles      map[string]string
	faults        map[string][]Op
}

// New returns an empty cloud, whose aws-native is NativeNew.
func New() *Cloud {
	return &Cloud{store: newStore(), nativeVersion: NativeNew, profiles: map[string]string{}, faults: map[string][]Op{}}
}

func (c *Cloud) lock() (unlock func()) {
	c.mu.Lock()
	return c.mu.Unlock
}

// InstallNative sets the aws-native release for providers that request none. One that has a version among its
// inputs, as pulumi.Version and the typed SDKs give it, behaves as that release.
func (c *Cloud) InstallNative(version string) {
	defer c.lock()()
	c.nativeVersion = version
}

// AddProfile maps a provider's "profile" setting to an account.
func (c *Cloud) AddProfile(name, account string) {
	defer c.lock()()
	c.profiles[name] = account
}

// FailNext fails the next of the given operations (Create, Update, Delete; by default any) on the resource with this
// logical name, before it changes anything.
func (c *Cloud) FailNext(name string, ops ...Op) {
	defer c.lock()()
	if len(ops) == 0 {
		ops = []Op{Create, Update, Delete}
	}
	c.faults[name] = ops
}

// ClearFaults removes the pending injected failures.
func (c *Cloud) ClearFaults() {
	defer c.lock()()
	clear(c.faults)
}

// Events returns the log, oldest first.
func (c *Cloud) Events() []Event {
	defer c.lock()()
	return slices.Clone(c.events)
}

// Objects returns every object, sorted.
func (c *Cloud) Objects() []Object {
	defer c.lock()()
	return slices.SortedFunc(maps.Keys(c.objects), func(a, b Object) int {
		return strings.Compare(a.Account+a.Region+a.String(), b.Account+b.Region+b.String())
	})
}

// Edges returns every edge, sorted.
func (c *Cloud) Edges() []Edge {
	defer c.lock()()
	return slices.SortedFunc(maps.Keys(c.edges), func(a, b Edge) int {
		return strings.Compare(a.Subject.Account+a.Subject.Region+a.String(), b.Subject.Account+b.Subject.Region+b.String())
	})
}

// Members returns a subject's members in one relation, sorted.
func (c *Cloud) Members(subject Object, relation Relation) []string {
	defer c.lock()()
	return slices.Sorted(slices.Values(c.adjacency[adjacencyKey{Edge: Edge{Subject: subject.withDefaultAccount(), Relation: relation}}]))
}

// Document returns the JSON of an inline policy or a bucket policy, and whether the edge exists.
func (c *Cloud) Document(e Edge) (string, bool) {
	defer c.lock()()
	e.Subject = e.Subject.withDefaultAccount()
	document, ok := c.edges[e]
	return document, ok
}

// Create creates an object outside Pulumi. Roles and policies take a JSON document.
func (c *Cloud) Create(o Object, document string) error {
	defer c.lock()()
	attributes := values{documentAttribute: normalizeJSON(document)}
	if _, rest, ok := strings.Cut(o.Name, ":policy"); ok {
		attributes["path"] = strings.TrimSuffix(rest, o.ShortName())
	}
	return c.create(o.withDefaultAccount(), attributes)
}

// Delete removes an object and its edges outside Pulumi.
func (c *Cloud) Delete(o Object) error {
	defer c.lock()()
	for _, e := range c.listEdges(o.withDefaultAccount()) {
		c.unlink(e)
	}
	return c.delete(o.withDefaultAccount())
}

// Link adds an edge outside Pulumi. Inline policies and bucket policies take a JSON document.
func (c *Cloud) Link(e Edge, document string) error {
	defer c.lock()()
	e.Subject = e.Subject.withDefaultAccount()
	return c.link(e, normalizeJSON(document))
}

// Unlink removes an edge outside Pulumi.
func (c *Cloud) Unlink(e Edge) {
	defer c.lock()()
	e.Subject = e.Subject.withDefaultAccount()
	c.unlink(e)
}

// runOperation runs one operation of a resource under the lock, and logs its failure.
func (c *Cloud) runOperation(op Op, name string, do func() error) error {
	defer c.lock()()
	c.currentResource = name
	defer func() { c.currentResource = "" }()
	err := ErrInjected
	if slices.Contains(c.faults[name], op) {
		delete(c.faults, name)
	} else {
		err = do()
	}
	if err != nil {
		c.appendEvent(Event{Op: Refuse, Err: err})
	}
	return err
}
