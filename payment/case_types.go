package payment

import (
	"maps"
	"slices"
)

// CaseTypes lists every type of case, in alphabetical order.
func CaseTypes() []CaseType { return slices.Sorted(maps.Keys(caseGuide)) }
