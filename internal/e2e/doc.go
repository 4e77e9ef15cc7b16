// Package e2e tests the real binary: gateways and sandboxes as processes on loopback, judged by the
// sandboxes' own books.
package e2e
