package pixonce

import (
	"net/http"

	"github.com/pixonce/pixonce/internal/console"
)

// mountConsole serves the console, with the controls of the built-in sandbox if there is one.
func (g *Gateway) mountConsole(play *builtInSandbox) {
	config := console.Config{Engine: g.engine, Keys: g.keys, Batches: g.batches, Recovery: g.recovery, Logger: g.config.Logger}
	if play != nil {
		config.Sandbox = play.sandbox
	}
	g.mux.Handle(console.Root+"/", console.New(config))
	g.mux.Handle("GET /{$}", http.RedirectHandler(console.Root+"/", http.StatusFound))
}
