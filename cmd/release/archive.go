package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
	"time"
)

// shipped names the files and folders that go beside the binary.
var shipped = []string{"LICENSE", "README.md", "CHANGELOG.md", "deploy", "docs"}

// stamp dates every member, so that one commit always gives the same archives.
var stamp = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

type member struct {
	name    string
	mode    fs.FileMode
	content []byte
}

func collect(root fs.FS) (members []member, err error) {
	for _, name := range shipped {
		err = errors.Join(err, fs.WalkDir(root, name, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			content, err := fs.ReadFile(root, path)
			members = append(members, member{path, 0o644, content})
			return err
		}))
	}
	return members, err
}

func packTar(folder string, members []member) ([]byte, error) {
	var out bytes.Buffer
	zipper := gzip.NewWriter(&out)
	archive := tar.NewWriter(zipper)
	for _, m := range members {
		if err := archive.WriteHeader(&tar.Header{Name: folder + "/" + m.name, Mode: int64(m.mode), Size: int64(len(m.content)), ModTime: stamp}); err != nil {
			return nil, err
		}
		if _, err := archive.Write(m.content); err != nil {
			return nil, err
		}
	}
	err := errors.Join(archive.Close(), zipper.Close())
	return out.Bytes(), err
}

func packZip(folder string, members []member) ([]byte, error) {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, m := range members {
		header := &zip.FileHeader{Name: folder + "/" + m.name, Method: zip.Deflate, Modified: stamp}
		header.SetMode(m.mode)
		file, err := archive.CreateHeader(header)
		if err != nil {
			return nil, err
		}
		if _, err := file.Write(m.content); err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return out.Bytes(), err
}
