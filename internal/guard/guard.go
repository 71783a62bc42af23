// Package guard decides how each resource registration is edited so that every relationship has one owner. It sees
// resolved values only, never delays a registration for a later one, and has no timer.
//
// A registration that equals the recorded one only gets ignoreChanges on its unset lists. Any other is compared with
// the prior state and, where an entry may have to be revoked, with a dry run of the program. Finish checks the result
// before the engine deletes anything.
package guard

import (
	"cmp"
	"sync"

	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/diagnostic"
	"github.com/truce-iac/truce/internal/guard/record"
	"github.com/truce-iac/truce/internal/ownership"
)

// Settings describe one run of a program.
type Settings struct {
	Catalog *catalog.Catalog
	Checks  Checks
	// DefaultAccounts has, for each cloud, the account of a provider whose own is not known.
	DefaultAccounts map[string]string

	Organization, Project, Stack string
	// ProjectDirectory is the directory to which source positions are relative.
	ProjectDirectory string
	// Config is the stack's configuration, which holds the settings of the default providers.
	Config map[string]string

	IsPreview bool
	// IsPartial says that the program may have registered resources before it installed the guard.
	IsPartial bool
	// ReportOnly makes no request that changes the state, and returns no StopError.
	ReportOnly     bool
	StablePolicies bool
	// OnDecision is called with every stop and warning and, if IsVerbose, with every other decision.
	OnDecision func(Decision)
	IsVerbose  bool
}

// Checks are the parts of the policies that the guard shares.
type Checks struct {
	// DescribeConflict returns the diagnostic of a conflict.
	DescribeConflict func(*ownership.Conflict) diagnostic.Diagnostic
	// AllowsConflict and AllowsUnguarded report whether an exemption matches any of the resources.
	AllowsConflict, AllowsUnguarded func(...diagnostic.Location) bool
}

// Engine is what the guard needs from Pulumi. Its methods may block, and are called concurrently.
type Engine interface {
	ReadPriorState() (*PriorState, error)
	// RunProgram runs the program once more, against a monitor that answers from the DryRun.
	RunProgram(*DryRun) error
	// WriteJournal marks the update as unfinished and stores the journal, which may be nil.
	WriteJournal(*record.Record) error
	ExistsResource(*rpc.ExistsResourceRequest) (bool, error)
	ReadResource(*rpc.ReadResourceRequest) (*structpb.Struct, error)
	// RegisterResource applies the Edit to a request of the guard itself, and sends it.
	RegisterResource(*rpc.RegisterResourceRequest, Edit) (*rpc.RegisterResourceResponse, error)
	SupportsMigrations() bool
}

// History is what earlier updates have stored. At most one of Record and Version1 is set.
type History struct {
	Record   *record.Record
	Version1 *record.Version1
	// IsInterrupted says that an update changed a guarded resource after the record was written.
	IsInterrupted bool
}

// A Guard follows one run of a program. It is safe for concurrent use.
type Guard struct {
	Settings
	engine  Engine
	history History

	// mutex protects everything below. It is released for every call of engine.
	mutex   sync.Mutex
	locks   writeLocks
	program *program
	// resolver and index find conflicts as the registrations arrive.
	resolver      *ownership.Resolver
	index         ownership.Index
	registrations []*Registration
	// owners maps the key of a prior resource to the URN that has taken it over, by name or by alias.
	owners map[record.Digest]string
	// recreated holds the objects whose entries have to be verified, with the registration that replaces each in
	// this run, if any.
	recreated map[record.Digest]*Registration
	// hasChanges says that some registration differs from the record.
	hasChanges, hasFailure bool
	stops                  map[[2]string]*StopError
	firstStop              *StopError
	// canCreate is nil until canCreateResources has been called.
	canCreate *bool
	// inputDigests has the digest of each resource's inputs, by URN.
	inputDigests map[string]record.Digest
	// byURN indexes the first indexedCount registrations.
	byURN        map[string]*Registration
	indexedCount int

	readPriorState func() (*PriorState, error)
	prior          *priorIndex
	runProgram     func() *DryRun
	dryRun         *DryRun
	lookAhead      *snapshot
}

// New returns a guard that has seen no registration. Without an engine, as under mocks, there is no prior state.
func New(settings Settings, engine Engine, history History) *Guard {
	g := &Guard{
		Settings: settings, engine: engine, history: history,
		owners: map[record.Digest]string{}, recreated: map[record.Digest]*Registration{}, stops: map[[2]string]*StopError{},
		inputDigests: map[string]record.Digest{},
	}
	g.program, g.resolver = newProgram(&g.Settings), g.newResolver()
	g.index.Accept, g.locks = g.allowsConflict, writeLocks{sync.NewCond(&g.mutex), map[*catalog.Relationship]lockHolders{}}
	if engine != nil {
		g.readPriorState, g.runProgram = sync.OnceValues(engine.ReadPriorState), sync.OnceValue(g.startDryRun)
	}
	if history.Record != nil {
		for name := range history.Record.Recreated {
			g.recreated[name] = nil
		}
	}
	return g
}

// NeedsInputs reports whether Register reads the inputs and the response of a resource type.
func (g *Guard) NeedsInputs(token string) bool {
	return g.Catalog.LookupType(token) != nil || isProviderType(token) || g.Catalog.LookupProvider(token).NeedsDeleteBeforeReplace(token) ||
		g.StablePolicies && hasDocuments(g.Catalog, token)
}

// Observe notes the parent and the aliases of a resource for which NeedsInputs is false.
func (g *Guard) Observe(request *rpc.RegisterResourceRequest) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.program.addLineage(request)
}

// Register decides about a request, which it does not modify. Unless it fails, the caller applies the Edit of the
// result, sends the request and calls Complete. A child of a remote component can be neither renamed nor migrated.
func (g *Guard) Register(request *rpc.RegisterResourceRequest, isRemoteChild bool) (*Registration, error) {
	r := g.newRegistration(request, isRemoteChild)
	g.mutex.Lock()
	defer g.mutex.Unlock()
	err := g.decide(r)
	if err != nil || isRemoteChild {
		g.locks.release(r)
	}
	if err != nil {
		g.hasFailure = true
		return nil, g.wrapError(r.URN, err)
	}
	return r, nil
}

func (g *Guard) decide(r *Registration) error {
	g.program.add(r)
	g.orderReplacement(r)
	if err := g.keepDeployedSpelling(r); err != nil {
		return err
	}
	if r.catalogType == nil && !r.request.GetRemote() {
		return nil
	}
	g.registrations = append(g.registrations, r)
	if err := g.checkConflicts(r); err != nil {
		return err
	}
	g.findLists(r)
	if g.engine == nil || g.matchesRecord(r) {
		g.owners[r.key] = r.URN
	} else if err := g.planChange(r); err != nil {
		return err
	}
	g.applyLists(r)
	g.watchCreation(r)
	return nil
}

// matchesRecord reports whether r needs nothing but the edits that follow from the request alone.
func (g *Guard) matchesRecord(r *Registration) bool {
	if g.history.Record == nil {
		return false
	}
	r.recorded = g.history.Record.Resources[r.key]
	return r.recorded.Fingerprint == r.fingerprint && !g.history.IsInterrupted && len(g.recreated) == 0 &&
		g.owners[r.key] == "" && (!r.recorded.IsDependent || dependsOnOwner(r))
}

// planChange decides about a registration that differs from the record.
func (g *Guard) planChange(r *Registration) error {
	g.hasChanges, r.isChanged = true, true
	if r.catalogType == nil {
		g.owners[r.key] = r.URN
		return nil
	}
	if err := g.loadPriorState(); err != nil {
		return err
	}
	if err := g.matchPriorResource(r); err != nil {
		return err
	}
	g.predictReplacement(r)
	if err := g.checkFutureConflicts(r); err != nil {
		return err
	}
	g.adoptEntry(r)
	g.planLists(r)
	g.locks.acquire(r)
	if err := g.rewriteLists(r); err != nil {
		return err
	}
	if err := g.verifyEntries(r); err != nil {
		return err
	}
	return g.writeJournal(r)
}

// Complete takes the engine's response to a registration, or nil if the call failed.
func (g *Guard) Complete(r *Registration, response *rpc.RegisterResourceResponse) error {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	defer func() { r.request = nil }()
	g.locks.release(r)
	if response == nil || response.GetResult() != rpc.Result_SUCCESS {
		g.hasFailure = true
		return nil
	}
	g.program.complete(r, response)
	if r.isComplete = true; r.catalogType == nil {
		return nil
	}
	r.setResponse(response, g.IsPreview)
	for _, l := range r.lists {
		l.isStale = g.isStale(r, l, response.GetObject())
		g.hasChanges = g.hasChanges || l.isStale
	}
	g.resolver.IndexObjects(&r.Resource)
	return g.wrapError(r.URN, cmp.Or(g.detectReplacement(r), g.recordMovedLists(r, response.GetObject()), g.recordRecalledLists(r)))
}

// ObserveRead notes a resource that the program only reads.
func (g *Guard) ObserveRead(request *rpc.ReadResourceRequest, response *rpc.ReadResourceResponse) {
	r := g.newRegistration(convertRead(request), false)
	if r.catalogType == nil {
		return
	}
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.program.add(r)
	r.Passive, r.request = true, nil
	r.setResponse(&rpc.RegisterResourceResponse{Id: request.GetId(), Object: response.GetProperties()}, g.IsPreview)
	g.resolver.IndexObjects(&r.Resource)
	g.hasChanges = g.hasChanges || !g.matchesRecord(r)
	g.registrations, g.owners[r.key] = append(g.registrations, r), r.URN
}

func (g *Guard) orderReplacement(r *Registration) {
	if g.Catalog.LookupProvider(r.Type).NeedsDeleteBeforeReplace(r.Type) && !r.request.GetDeleteBeforeReplaceDefined() && !r.request.GetDeleteBeforeReplace() {
		r.DeleteBeforeReplace = true
		g.report(r.URN, "", Ordered, "Revoking the old grant last would revoke what the new one shares with it.")
	}
}

// withoutLock runs a blocking call while other registrations proceed.
func (g *Guard) withoutLock(call func()) {
	g.mutex.Unlock()
	defer g.mutex.Lock()
	call()
}

func (g *Guard) newResolver() *ownership.Resolver {
	resolver := ownership.NewResolver(g.Catalog, g.formatStackName())
	resolver.DefaultAccounts = g.DefaultAccounts
	return resolver
}

func (s *Settings) formatStackName() string { return s.Organization + "/" + s.Project + "/" + s.Stack }
