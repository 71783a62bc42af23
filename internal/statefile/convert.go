package statefile

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/resource"
	"github.com/truce-iac/truce/internal/value"
)

// Options configures a reader.
type Options struct {
	// Catalog defines the providers. The default is the built-in catalog.
	Catalog *catalog.Catalog
	// Properties lists the inputs and outputs to keep for a type. Resources of a type without any are dropped, except
	// for those that show a provider's account.
	Properties func(token string) []string
	// ProgramDirectories holds the directory of each project's program, to which its source positions are relative.
	ProgramDirectories map[string]string
	// Secrets holds texts that other files mark as secret. It may be nil, and is only read.
	Secrets *value.SecretSet
	// AllowFailure makes ReadPreview accept a preview that has error diagnostics.
	AllowFailure bool
}

// maxEvidencePerType is the number of resources, of one provider and one type without Properties, that are kept for
// their ids.
const maxEvidencePerType = 2

// A converter turns the records of one file into resources.
type converter struct {
	Options
	secrets  value.SecretSet
	packages []string
	// evidenceCounts is indexed by provider reference and type.
	evidenceCounts map[[2]string]int
}

func newConverter(options Options) converter {
	if options.Catalog == nil {
		options.Catalog = catalog.Builtin()
	}
	return converter{Options: options, evidenceCounts: map[[2]string]int{}}
}

// convertResource returns the resource of rec, without its provider, or nil if names is empty.
func (c *converter) convertResource(rec *record, names []string) (*resource.Resource, error) {
	if len(names) == 0 {
		return nil, nil
	}
	position, _ := unquote(rec.SourcePosition)
	var directory string
	if len(c.ProgramDirectories) > 0 {
		urn, _ := resource.ParseURN(rec.URN)
		directory = c.ProgramDirectories[urn.Project]
	}
	r := &resource.Resource{
		URN: rec.URN, Type: rec.Type, ID: rec.ID, Parent: rec.Parent, IgnoreChanges: rec.IgnoreChanges,
		Passive: rec.External || rec.Delete,
		Source:  resource.ParseStoredPosition(string(position)).JoinDirectory(directory).String(),
	}
	var errs [3]error
	r.Inputs, errs[0] = rec.Inputs.decodeValues(names)
	r.Outputs, errs[1] = rec.Outputs.decodeValues(names)
	r.Dependencies, errs[2] = rec.Dependencies.decodeLists(names)
	return r, cmp.Or(errs[:]...)
}

// selectProperties returns the properties to keep of rec: those of Options.Properties, or else the outputs from which
// an account can be inferred.
func (c *converter) selectProperties(rec *record) []string {
	if rec.Type == resource.StackReferenceType {
		return []string{"outputs"}
	}
	if names := c.Properties(rec.Type); len(names) > 0 || rec.Provider == "" || rec.External {
		return names
	}
	key := [2]string{rec.Provider, rec.Type}
	if c.evidenceCounts[key] == maxEvidencePerType {
		return nil
	}
	c.evidenceCounts[key]++
	return c.listScopeProperties(rec.Type)
}

func (c *converter) convertProvider(rec *record) (*resource.Provider, error) {
	settings, err := rec.Inputs.decodeValues(c.listSettings(rec.Type))
	return resource.NewProvider(rec.URN, settings), err
}

func (c *converter) listSettings(token string) []string {
	return c.Catalog.LookupProvider(token).ListSettings()
}

func (c *converter) listScopeProperties(token string) []string {
	return c.Catalog.LookupProvider(token).ListScopeProperties(token)
}

func (c *converter) getStoredInputs(token string) string {
	return c.Catalog.LookupProvider(token).GetStoredInputs()
}

// mayLoseSecretMarks reports whether a refresh can have made the secret inputs of r plain.
func (c *converter) mayLoseSecretMarks(r *resource.Resource) bool {
	return c.Catalog.LookupProvider(r.Type).MayLoseSecretMarks(r.Provider.GetVersion())
}

// addPackage records the package of a resource that a provider manages.
func (c *converter) addPackage(rec *record) {
	name := resource.PackageName(rec.Type)
	if index, exists := slices.BinarySearch(c.packages, name); !exists && rec.Provider != "" && name != "pulumi" {
		c.packages = slices.Insert(c.packages, index, name)
	}
}

// collectSecrets adds the secrets that a file written with --show-secrets has in rec, in any property.
func (c *converter) collectSecrets(rec *record) {
	for _, properties := range []*rawObject{&rec.Inputs, &rec.Outputs} {
		for name, raw := range properties.allMembers {
			if raw[0] == '"' || !bytes.Contains(raw, []byte(`"plaintext"`)) {
				continue
			}
			v, _ := decodeValue(raw) // a value that cannot be decoded is never printed
			if wrapper, ok := v.(value.Secret); ok && string(name) == c.getStoredInputs(rec.Type) {
				v = wrapper.Value // the provider marks the whole copy, whatever it contains
			}
			c.secrets.Add(v)
		}
	}
}

// finishSecrets must be called after the last collectSecrets and before markSecrets.
func (c *converter) finishSecrets() {
	if c.Secrets != nil {
		c.secrets.Merge(c.Secrets)
	}
}

// markSecrets restores the marks that providers lose, in the versions of one resource's properties. A property is
// secret if it contains a secret in another version, and a text if it contains one of c.secrets.
func (c *converter) markSecrets(versions ...map[string]any) {
	for _, marked := range versions {
		for name, v := range marked {
			if !value.ContainsSecret(v) {
				continue
			}
			for _, other := range versions {
				if v := other[name]; v != nil && !value.ContainsSecret(v) {
					other[name] = value.Secret{Value: v}
				}
			}
		}
	}
	for _, properties := range versions {
		c.secrets.MarkProperties(properties)
	}
}
