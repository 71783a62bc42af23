package resource

// A Preview is the list of steps that the engine plans.
type Preview struct {
	// Stack is "project/stack", and Count the number of all resources.
	Stack string
	Count int
	// Steps are in the engine's order. Unchanged resources of types outside the catalog may be omitted.
	Steps []*Step
	// HidesSames is true if the preview omits unchanged resources.
	HidesSames bool
	// ChangedPackages lists the packages of the resources that change, in sorted order.
	ChangedPackages []string
}

// A Step is the engine's operation on one resource.
type Step struct {
	Op  Op
	URN string
	// Old is nil for Create, and New for Delete. Their URNs identify the step.
	Old, New *Resource
	// Changed lists the top-level properties that differ, or is empty if the provider reports none.
	Changed []string
	// Order applies to Replace.
	Order Order
	// Retained is true if the provider is not asked to delete the old resource.
	Retained bool
	// Unmarked is true if Old can contain a secret that has lost its mark.
	Unmarked bool
}

// Op is the operation of a step.
type Op uint8

// The operations.
const (
	Same Op = iota
	Create
	Update
	Replace
	Delete
)

// Order is the order of the create and the delete in a replacement.
type Order uint8

// The orders.
const (
	OrderHidden Order = iota
	CreateFirst
	DeleteFirst
)
