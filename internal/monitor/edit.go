package monitor

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"maps"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/sig"
	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/truce-iac/truce/internal/guard"
	"github.com/truce-iac/truce/internal/value"
)

// applyEdit changes a request. It modifies no slice or map in place, because the program may share them.
func (p *Proxy) applyEdit(request *rpc.RegisterResourceRequest, edit *guard.Edit) error {
	if edit.Name != "" {
		request.Name, request.Aliases, request.AliasURNs = edit.Name, nil, nil
	}
	if edit.ImportID != "" {
		request.ImportId = edit.ImportID
	}
	if edit.DeleteBeforeReplace {
		request.DeleteBeforeReplace, request.DeleteBeforeReplaceDefined = true, true
	}
	request.Aliases, request.Object = addAlias(request.GetAliases(), edit), setValues(request.GetObject(), edit)
	request.IgnoreChanges, request.HideDiffs = addPaths(request.GetIgnoreChanges(), edit.IgnorePaths), addPaths(request.GetHideDiffs(), edit.Markers)
	if edit.OnCreate != nil {
		if err := p.addCreationHook(request, edit.OnCreate); err != nil {
			return err
		}
	}
	if edit.Recall == nil && len(edit.RefreshedValues) == 0 {
		return nil
	}
	migration, err := addCallback(&p.callbacks, func(request *rpc.StateMigrationRequest) (proto.Message, error) {
		newState, err := migrateState(request.GetOldState(), edit)
		if err != nil {
			return nil, errors.New("truce: the engine sent a state that is not valid") // the cause could quote a secret
		}
		return &rpc.StateMigrationResponse{NewState: newState}, nil
	})
	request.StateMigrations = append(slices.Clip(request.GetStateMigrations()), migration)
	return err
}

func addAlias(aliases []*rpc.Alias, edit *guard.Edit) []*rpc.Alias {
	if edit.AliasURN == "" || len(aliases) > 0 && aliases[0].GetUrn() == edit.AliasURN {
		return aliases
	}
	return append([]*rpc.Alias{{Alias: &rpc.Alias_Urn{Urn: edit.AliasURN}}}, aliases...)
}

func addPaths(paths, added []string) []string {
	paths = slices.Clip(paths)
	for _, path := range added {
		if !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths
}

func setValues(inputs *structpb.Struct, edit *guard.Edit) *structpb.Struct {
	if len(edit.Values) == 0 {
		return inputs
	}
	fields := maps.Clone(edit.Values)
	for name, input := range inputs.GetFields() {
		if fields[name] == nil {
			fields[name] = input
		}
	}
	return &structpb.Struct{Fields: fields}
}

// A jsonObject leaves the members that are not edited exactly as the engine wrote them.
type jsonObject = map[string]jsontext.Value

// migrateState returns the new state of a resource and its children, or nil if it is unchanged.
func migrateState(oldState []byte, edit *guard.Edit) ([]byte, error) {
	var states []jsonObject
	if err := json.Unmarshal(oldState, &states); err != nil || len(states) == 0 {
		return nil, errors.Join(err, errors.New("no resource"))
	}
	own := states[0]
	if edit.Recall != nil {
		var ignoreChanges, hideDiffs []string
		var inputs any
		var err error
		if own["inputs"] != nil {
			inputs, err = value.DecodeCheckpoint(own["inputs"])
		}
		if own["ignoreChanges"] != nil {
			err = errors.Join(err, json.Unmarshal(own["ignoreChanges"], &ignoreChanges))
		}
		if own["hideDiff"] != nil {
			err = errors.Join(err, json.Unmarshal(own["hideDiff"], &hideDiffs))
		}
		if err != nil {
			return nil, err
		}
		edit.Recall(value.EncodeProto(inputs).GetStructValue(), ignoreChanges, hideDiffs)
	}
	if len(edit.RefreshedValues) == 0 {
		return nil, nil
	}
	refreshInputs := func(inputs jsonObject) error { return replaceMembers(inputs, edit.RefreshedValues, false) }
	err := errors.Join(editObject(own, "inputs", refreshInputs), editObject(own, "outputs", func(outputs jsonObject) error {
		return errors.Join(replaceMembers(outputs, edit.RefreshedValues, true), editObject(outputs, edit.StoredInputsName, refreshInputs))
	}))
	if err != nil {
		return nil, err
	}
	return json.Marshal(states)
}

// editObject edits the object parent[name], if it exists, inside its envelope if it is a secret.
func editObject(parent jsonObject, name string, edit func(jsonObject) error) (err error) {
	if parent[name].Kind() != '{' {
		return nil
	}
	var object jsonObject
	if err := json.Unmarshal(parent[name], &object); err != nil {
		return err
	}
	if object[sig.Key] == nil {
		err = edit(object)
	} else {
		var plaintext string
		err = json.Unmarshal(object["plaintext"], &plaintext)
		inner := jsonObject{name: jsontext.Value(plaintext)}
		if err = errors.Join(err, editObject(inner, name, edit)); err == nil {
			object["plaintext"], err = json.Marshal(string(inner[name]))
		}
	}
	if err == nil {
		parent[name], err = json.Marshal(object)
	}
	return err
}

// replaceMembers sets or removes members. A member that was secret stays secret.
func replaceMembers(object jsonObject, values map[string]*structpb.Value, addsMembers bool) error {
	for name, v := range values {
		if v == nil || object[name] == nil && !addsMembers {
			delete(object, name)
			continue
		}
		decoded := value.DecodeProto(v)
		old, _ := value.DecodeCheckpoint(object[name]) // an absent member is not secret
		text, err := json.Marshal(value.RevealAll(decoded))
		if err == nil && (value.ContainsSecret(old) || value.ContainsSecret(decoded)) {
			text, err = json.Marshal(map[string]string{sig.Key: sig.Secret, "plaintext": string(text)})
		}
		if object[name] = text; err != nil {
			return err
		}
	}
	return nil
}
