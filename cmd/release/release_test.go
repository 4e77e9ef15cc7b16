package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"io"
	"io/fs"
	"testing"
	"testing/fstest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestArchivesHoldAnExecutableAndItsPapers(t *testing.T) {
	root := fstest.MapFS{"LICENSE": {}, "README.md": {}, "CHANGELOG.md": {}, "deploy/alerts.yml": {}, "docs/api.md": {Data: []byte("API")}, "pixonce.toml": {}}
	members := append([]member{{"pixonce", 0o755, []byte("binary")}}, must(collect(root))...)

	zipped := must(packZip("top", members))
	unzipped := must(zip.NewReader(bytes.NewReader(zipped), int64(len(zipped))))
	if len(unzipped.File) != 6 || string(must(fs.ReadFile(unzipped, "top/docs/api.md"))) != "API" {
		t.Errorf("the zip holds %v", unzipped.File)
	}
	untarred := tar.NewReader(must(gzip.NewReader(bytes.NewReader(must(packTar("top", members))))))
	if first := must(untarred.Next()); first.Name != "top/pixonce" || first.Mode != 0o755 || string(must(io.ReadAll(untarred))) != "binary" {
		t.Errorf("the tar starts with %+v", first)
	}

	delete(root, "LICENSE")
	if _, err := collect(root); err == nil {
		t.Error("a release without its licence was accepted")
	}
}

func TestAVersionOrTargetCannotCarryFlagsOrPaths(t *testing.T) {
	t.Chdir("../..")
	for _, bad := range [][2]string{{"", "linux/amd64"}, {"1.0", "linux/amd64"}, {"v1.0.0 -X a=b", "linux/amd64"}, {"v1.0.0", "linux/../x"}} {
		out := t.TempDir()
		if err := release(t.Context(), bad[0], out, bad[1:]); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}
