// Package simcloud is an in-memory AWS, with the aws-native and pulumi-aws providers over it. The real Pulumi engine
// attaches to the providers; tests read and edit the cloud directly. docs/development.md gives the sources.
package simcloud

import (
	"cmp"
	"fmt"
	"strings"
)

// The account and region of a provider whose configuration names none.
const (
	DefaultAccount = "123456789012"
	DefaultRegion  = "us-east-1"
)

// A Kind is a type of object. The kind of an object that is only stored and echoed is its type token.
type Kind string

// The kinds that have relationships.
const (
	Role            Kind = "role"
	User            Kind = "user"
	Group           Kind = "group"
	Policy          Kind = "policy"
	InstanceProfile Kind = "instance-profile"
	Bucket          Kind = "bucket"
	// Principal is the subject of a Lake Formation grant. It is no object, and need not exist.
	Principal Kind = "principal"
)

// An Object names something in the cloud. A policy's name is its ARN. An empty Account means DefaultAccount, and
// Region is empty in IAM and S3.
type Object struct {
	Account, Region string
	Kind            Kind
	Name            string
}

func (o Object) String() string { return string(o.Kind) + " " + o.Name }

// A Relation is a type of edge.
type Relation string

// The relations, each with what its members are.
const (
	Attached     Relation = "attached"      // a managed policy's ARN
	Inline       Relation = "inline"        // an inline policy's name
	MemberOf     Relation = "member of"     // a group's name
	Holds        Relation = "holds"         // the name of an instance profile's role
	BucketPolicy Relation = "bucket policy" // nothing: a bucket has one
	Granted      Relation = "granted"       // a permission and its target, such as "SELECT on db.table.column"
)

// memberKinds has the relations whose members are objects.
var memberKinds = map[Relation]Kind{Attached: Policy, MemberOf: Group, Holds: Role}

// An Edge associates a member with a subject.
type Edge struct {
	Subject  Object
	Relation Relation
	Member   string
}

func (e Edge) String() string {
	return strings.TrimSpace(fmt.Sprintf("%s %s %s", e.Subject, e.Relation, e.Member))
}

// Ends returns the objects without which the edge cannot exist.
func (e Edge) Ends() []Object {
	var ends []Object
	if e.Subject.Kind != Principal {
		ends = append(ends, e.Subject)
	}
	if kind, ok := memberKinds[e.Relation]; ok && !strings.HasPrefix(e.Member, "arn:aws:iam::aws:policy/") {
		ends = append(ends, Object{Account: e.Subject.Account, Kind: kind, Name: e.Member})
	}
	return ends
}

// An Op is the operation of an event.
type Op string

// Create, Update and Delete act on objects. Link and Unlink act on edges: they attach and detach, put and delete,
// grant and revoke. Refuse is a provider operation that failed.
const (
	Create Op = "create"
	Update Op = "update"
	Delete Op = "delete"
	Link   Op = "link"
	Unlink Op = "unlink"
	Refuse Op = "refuse"
)

// An Event is one line of the cloud's log.
type Event struct {
	Op     Op
	Object Object // of Create, Update and Delete
	Edge   Edge   // of Link and Unlink
	Err    error  // of Refuse
	// By is the logical name of the resource whose operation this was, and empty for an edit outside Pulumi.
	By string
}

func (e Event) String() string {
	var what any = e.Object
	switch e.Op {
	case Link, Unlink:
		what = e.Edge
	case Refuse:
		what = e.Err
	}
	return fmt.Sprintf("%s: %s %v", cmp.Or(e.By, "outside"), e.Op, what)
}

// ARN returns the ARN of an IAM object. An empty account or path means the default one.
func ARN(account string, kind Kind, path, name string) string {
	return fmt.Sprintf("arn:aws:iam::%s:%s%s%s", cmp.Or(account, DefaultAccount), kind, cmp.Or(path, "/"), name)
}

// ShortName returns the name without the rest of a policy's ARN.
func (o Object) ShortName() string { return o.Name[strings.LastIndex(o.Name, "/")+1:] }

func (o Object) withDefaultAccount() Object {
	o.Account = cmp.Or(o.Account, DefaultAccount)
	return o
}

// getUniqueKey returns the key on which objects collide. IAM ignores case and path, and S3 the account.
func (o Object) getUniqueKey() Object {
	switch o.Kind {
	case Bucket:
		o.Account = ""
	case Role, User, Group, Policy, InstanceProfile:
		o.Name = strings.ToLower(o.ShortName())
	}
	return o
}

// An adjacencyKey is the edges of one object in one relation: a role's policies or, reversed, a policy's roles.
type adjacencyKey struct {
	Edge    // with the inverse end left empty
	reverse bool
}

func (s adjacencyKey) buildEdge(inverse string) Edge {
	if s.reverse {
		s.Subject.Name = inverse
	} else {
		s.Member = inverse
	}
	return s.Edge
}

func (e Edge) getAdjacencyKeys() (forward, reverse adjacencyKey) {
	forward, reverse = adjacencyKey{Edge: e}, adjacencyKey{Edge: e, reverse: true}
	forward.Member, reverse.Subject.Name = "", ""
	return forward, reverse
}
