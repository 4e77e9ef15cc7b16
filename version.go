package pixonce

import "runtime/debug"

// version is set by a release's build.
var version string

// Version names this build of pixonce.
func Version() string {
	const module = "github.com/pixonce/pixonce"
	if version != "" {
		return version
	}
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append(build.Deps, &build.Main) {
			if m.Path == module && m.Version != "" && m.Version != "(devel)" {
				return m.Version
			}
		}
	}
	return "devel"
}
