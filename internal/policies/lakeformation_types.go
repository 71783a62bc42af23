package policies

// A grantType holds the path of each part of a grant in a Lake Formation resource. Paths are dotted, and descend into
// the only element of a list.
type grantType struct {
	role grantRole
	// inputs are the top-level inputs that the paths start from.
	inputs []string

	principal, catalog string
	// database, table and columns lead to the three kinds of target, of which a resource sets one.
	database, table, columns string
	// allTables is a field of table, and excludedColumns a path below columns.
	allTables, excludedColumns string
	// hybridAccess is the flag of a data location.
	hybridAccess string
}

// A grantRole is what a Lake Formation resource does to access.
type grantRole uint8

const (
	permission   grantRole = iota
	optIn                  // makes a principal's grants effective although IAM_ALLOWED_PRINCIPALS has one
	dataLocation           // can enable hybrid access mode
)

// aws-native has no type for opt-ins or data locations.
var grantTypes = map[string]*grantType{
	"aws:lakeformation/permissions:Permissions": {
		inputs:    []string{"principal", "permissions", "catalogId", "database", "table", "tableWithColumns", "region"},
		principal: "principal", catalog: "catalogId",
		database: "database", table: "table", columns: "tableWithColumns",
		allTables: "wildcard", excludedColumns: "excludedColumnNames",
	},
	"aws-native:lakeformation:PrincipalPermissions": {
		inputs:    []string{"principal", "permissions", "catalog", "resource"},
		principal: "principal.dataLakePrincipalIdentifier", catalog: "catalog",
		database: "resource.database", table: "resource.table", columns: "resource.tableWithColumns",
		allTables: "tableWildcard", excludedColumns: "columnWildcard.excludedColumnNames",
	},
	"aws:lakeformation/optIn:OptIn": {
		role: optIn, inputs: []string{"principals", "resourceDatas", "region"},
		principal: "principals.dataLakePrincipalIdentifier",
		database:  "resourceDatas.database", table: "resourceDatas.table", columns: "resourceDatas.tableWithColumns",
		allTables: "wildcard", excludedColumns: "columnWildcard.excludedColumnNames",
	},
	"aws:lakeformation/resource:Resource": {
		role: dataLocation, inputs: []string{"hybridAccessEnabled", "region"}, hybridAccess: "hybridAccessEnabled",
	},
}

func listGrantInputs() map[string][]string {
	inputs := map[string][]string{}
	for token, t := range grantTypes {
		inputs[token] = t.inputs
	}
	return inputs
}
