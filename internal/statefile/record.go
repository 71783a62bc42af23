package statefile

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"

	"github.com/truce-iac/truce/internal/resource"
)

// A record is one resource as Pulumi serializes it. Every state version has a subset of these fields.
type record struct {
	URN, Type, ID, Provider, Parent  string
	Delete, External, RetainOnDelete bool
	IgnoreChanges                    []string
	// These fields are decoded only for the resources that are kept.
	SourcePosition, Created       jsontext.Value
	Inputs, Outputs, Dependencies rawObject
}

var errMissingURN = errors.New(`a resource has no valid "urn" or no "type"`)

// UnmarshalJSONFrom replaces r by the next value. It reuses r's buffers, so one record can serve a whole file.
func (r *record) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	previousType, previousProvider, previousParent := r.Type, r.Provider, r.Parent
	*r = record{
		SourcePosition: r.SourcePosition[:0], Created: r.Created[:0],
		Inputs: r.Inputs.reset(), Outputs: r.Outputs.reset(), Dependencies: r.Dependencies.reset(),
	}
	err := forEachField(dec, func(name []byte) (err error) {
		switch string(name) {
		case "urn":
			r.URN, err = readText(dec, "")
		case "type":
			r.Type, err = readText(dec, previousType)
		case "id":
			r.ID, err = readText(dec, "")
		case "provider":
			r.Provider, err = readText(dec, previousProvider)
		case "parent":
			r.Parent, err = readText(dec, previousParent)
		case "delete":
			err = json.UnmarshalDecode(dec, &r.Delete)
		case "external":
			err = json.UnmarshalDecode(dec, &r.External)
		case "retainOnDelete":
			err = json.UnmarshalDecode(dec, &r.RetainOnDelete)
		case "ignoreChanges":
			err = json.UnmarshalDecode(dec, &r.IgnoreChanges)
		case "sourcePosition":
			err = readRaw(dec, &r.SourcePosition)
		case "created":
			err = readRaw(dec, &r.Created)
		case "inputs":
			err = r.Inputs.read(dec)
		case "outputs":
			err = r.Outputs.read(dec)
		case "propertyDependencies":
			err = r.Dependencies.read(dec)
		default:
			err = skipValue(dec)
		}
		return err
	})
	if _, isURN := resource.ParseURN(r.URN); err == nil && (r.Type == "" || !isURN) {
		return errMissingURN
	}
	return err
}

func (r *record) hasOutput(expected string) bool {
	for name := range r.Outputs.allMembers {
		if string(name) == expected {
			return true
		}
	}
	return false
}

// listInputs returns the names of the inputs that are small enough to decode.
func (r *record) listInputs() (names []string) {
	for name, raw := range r.Inputs.allMembers {
		if len(raw) <= maxDecodedSize && !bytes.HasPrefix(name, []byte("__")) {
			names = append(names, string(name))
		}
	}
	return names
}
