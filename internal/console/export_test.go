package console

import (
	"github.com/pixonce/pixonce/internal/access"
	"github.com/pixonce/pixonce/sandbox"
)

// Route is a route's method, its path under Root, and the role that it needs.
type Route struct {
	Method, Path string
	Role         access.Role
}

// Routes lists every route, so that a test of all of them misses no new one.
func Routes() (all []Route) {
	for _, r := range (&console{Config: Config{Sandbox: &sandbox.Sandbox{}}}).routes() {
		all = append(all, Route{r.method, r.path, r.role})
	}
	return all
}
