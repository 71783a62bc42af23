package policies

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/diagnostic"
	"github.com/truce-iac/truce/internal/resource"
	"github.com/truce-iac/truce/internal/value"
)

// A grantName is a part of a grant that may be unknown. It may be secret too: compare it, never print it.
type grantName struct {
	// text is the name. For an unknown one it is empty, or else equal only for names that are certainly equal.
	text    string
	unknown bool
}

var (
	unknownName = grantName{unknown: true}
	// allTables is the table of a grant on every table of a database.
	allTables = grantName{text: "*"}
	// allowedPrincipals is the Lake Formation group of every principal that IAM allows.
	allowedPrincipals = grantName{text: "IAM_ALLOWED_PRINCIPALS"}
)

func (n grantName) mayEqual(other grantName) bool { return n == other || n.unknown || other.unknown }

// A grant is a Lake Formation permission, opt-in or data location.
type grant struct {
	location  diagnostic.Location
	role      grantRole
	principal grantName
	target    grantTarget
	// onColumns says that the target is a tableWithColumns, and limitsColumns that it includes or excludes some.
	onColumns, limitsColumns bool
	allowsSelect             bool
	secret                   bool
}

// A grantTarget is a database, a table or all tables of a database. Other targets, such as tags, have no database.
type grantTarget struct {
	scope           grantScope
	database, table grantName
}

type grantScope struct{ catalog, region grantName }

func (s grantScope) mayEqual(other grantScope) bool {
	return s.catalog.mayEqual(other.catalog) && s.region.mayEqual(other.region)
}

func (t grantTarget) isKnown() bool { return !t.database.unknown && !t.table.unknown }

func (t grantTarget) isDatabase() bool { return t.table == grantName{} }

// readGrant returns the grant of a resource, or nil if it is none that can override or be overridden.
func readGrant(r Resource) *grant {
	t := grantTypes[r.Type]
	if t == nil || r.Passive {
		return nil
	}
	g := &grant{location: diagnostic.Location{URN: r.URN, Stack: r.Stack.Name, Source: r.Source, Parent: r.Parent}, role: t.role}
	g.target.scope = resolveGrantScope(r)
	if t.role == dataLocation {
		if !g.readFlag(r.Inputs, t.hybridAccess) {
			return nil
		}
		return g
	}
	permissions := g.readNames(r.Inputs, "permissions")
	g.allowsSelect = slices.Contains(permissions, grantName{text: "SELECT"}) || slices.Contains(permissions, grantName{text: "ALL"})
	if g.principal = g.readName(r.Inputs, t.principal); g.principal.unknown {
		// The ARN of a role that does not exist yet is the same in every grant that takes it from that role.
		property, _, _ := strings.Cut(t.principal, ".")
		if urns := r.Dependencies[property]; len(urns) == 1 && producesObject(urns[0]) {
			g.principal.text = urns[0]
		}
	}
	g.readTarget(r, t)
	if t.role == permission && g.target.database == (grantName{}) {
		return nil
	}
	return g
}

func resolveGrantScope(r Resource) grantScope {
	scope := r.Stack.GetScope(r.Resource)
	return grantScope{grantName{scope.Account.Value, scope.Account.Unknown}, grantName{scope.Region.Value, scope.Region.Unknown}}
}

func (g *grant) readTarget(r Resource, t *grantType) {
	readLowerCase := func(block any, field string) grantName { // Glue stores names in lower case
		name := g.readName(block, field)
		name.text = strings.ToLower(name.text)
		return name
	}
	block := g.lookupPath(r.Inputs, t.table)
	if block == nil {
		block = g.lookupPath(r.Inputs, t.columns)
		g.onColumns, g.limitsColumns = block != nil, len(g.readNames(block, "columnNames"))+len(g.readNames(block, t.excludedColumns)) > 0
	}
	if block != nil {
		g.target.database, g.target.table = readLowerCase(block, "databaseName"), readLowerCase(block, "name")
		if !g.onColumns && g.readFlag(block, t.allTables) && !g.target.table.unknown {
			g.target.table = allTables
		}
	} else {
		block = g.lookupPath(r.Inputs, t.database)
		g.target.database = readLowerCase(block, "name")
	}
	catalogID := cmp.Or(g.readName(block, "catalogId"), g.readName(r.Inputs, t.catalog), g.target.scope.catalog)
	if catalogID == unknownName {
		catalogID.text = r.URN
	}
	g.target.scope.catalog = catalogID
}

// producesObject reports whether the catalog knows a remote object that the resource of a URN produces.
func producesObject(urn string) bool {
	parsed, _ := resource.ParseURN(urn)
	t := catalog.Builtin().LookupType(parsed.Type)
	return t != nil && len(t.Producers) > 0
}

// lookupPath follows a dotted path, and records any secret on it. An unknown value stands for all below it.
func (g *grant) lookupPath(v any, path string) any {
	v, g.secret = value.Reveal(v, g.secret)
	if _, unknown := v.(value.Unknown); unknown || path == "" {
		return v
	}
	if list, _ := v.([]any); len(list) > 0 {
		return g.lookupPath(list[0], path)
	}
	fields, _ := v.(map[string]any)
	field, rest, _ := strings.Cut(path, ".")
	if fields[field] == nil {
		return nil
	}
	return g.lookupPath(fields[field], rest)
}

func (g *grant) readName(v any, path string) grantName {
	v = g.lookupPath(v, path)
	text, _ := v.(string)
	_, unknown := v.(value.Unknown)
	return grantName{text, unknown}
}

func (g *grant) readNames(v any, path string) []grantName {
	v = g.lookupPath(v, path)
	if _, unknown := v.(value.Unknown); unknown {
		return []grantName{unknownName}
	}
	list, _ := v.([]any)
	names := make([]grantName, len(list))
	for i, element := range list {
		names[i] = g.readName(element, "")
	}
	return names
}

// readFlag reads a Boolean, which aws-native writes as an empty object.
func (g *grant) readFlag(v any, path string) bool {
	v = g.lookupPath(v, path)
	return v != nil && v != false
}

func (g *grant) formatTarget() diagnostic.Text {
	quote := func(name string) diagnostic.Span { return diagnostic.Literal(strconv.Quote(name)) }
	switch t := g.target; {
	case g.secret:
		return diagnostic.Format("[secret]")
	case t.isDatabase():
		return diagnostic.Format("database %s", quote(t.database.text))
	case t.table == allTables:
		return diagnostic.Format("all tables of %s", quote(t.database.text))
	default:
		return diagnostic.Format("table %s", quote(t.database.text+"."+t.table.text))
	}
}
