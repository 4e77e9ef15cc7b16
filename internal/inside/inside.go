// Package inside lets pixonce's own commands reach the parts of a Gateway, and keeps those parts out
// of its public API.
package inside

import (
	"github.com/pixonce/pixonce/internal/access"
	"github.com/pixonce/pixonce/internal/batch"
	"github.com/pixonce/pixonce/internal/engine"
	"github.com/pixonce/pixonce/internal/push"
	"github.com/pixonce/pixonce/internal/recovery"
)

// Parts are what a Gateway is made of.
type Parts struct {
	Engine   *engine.Engine
	Keys     *access.Keyring
	Pusher   *push.Pusher
	Batches  *batch.Service
	Recovery *recovery.Service
}

// Door is embedded in a Gateway. It exports nothing, so it adds nothing to the Gateway's API.
type Door struct{ parts Parts }

// NewDoor makes a door to the parts.
func NewDoor(parts Parts) Door { return Door{parts} }

func (d Door) open() Parts { return d.parts }

// Of gives the parts of a Gateway.
func Of(gateway interface{ open() Parts }) Parts { return gateway.open() }
