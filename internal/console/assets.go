package console

import (
	"crypto/sha256"
	"encoding/hex"
	"io/fs"
	"net/http"
	"path"
)

// assetVersions name each asset's content, so that it can be cached for good.
var assetVersions = func() map[string]string {
	versions := map[string]string{}
	for _, file := range must(fs.Glob(files, "assets/*")) {
		sum := sha256.Sum256(must(files.ReadFile(file)))
		versions[path.Base(file)] = hex.EncodeToString(sum[:6])
	}
	return versions
}()

func assetPath(name string) string { return Root + "/assets/" + name + "?v=" + assetVersions[name] }

func serveAsset(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("name")
	version, ok := assetVersions[name]
	if !ok {
		http.NotFound(w, r)
		return
	}
	if r.URL.Query().Get("v") == version {
		w.Header().Set("Cache-Control", "max-age=31536000, immutable")
	}
	http.ServeFileFS(w, r, files, "assets/"+name) //nolint:gosec // the name is one of the embedded assets'
}
