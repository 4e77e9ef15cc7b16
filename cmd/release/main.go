// Command release builds pixonce's release archives and their checksums. Run it from the repository's root:
//
//	go run ./cmd/release -version v1.0.0
package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"strings"
)

const allTargets = "linux/amd64,linux/arm64,darwin/amd64,darwin/arm64,windows/amd64"

var (
	versionForm = regexp.MustCompile(`^v\d+\.\d+\.\d+(-[0-9A-Za-z.-]+)?$`)
	targetForm  = regexp.MustCompile(`^[a-z0-9]+/[a-z0-9]+$`)
)

func main() {
	version := flag.String("version", "", "the version to stamp, such as v1.0.0")
	out := flag.String("out", "dist", "the `folder` to write to")
	targets := flag.String("targets", allTargets, "the platforms to build")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := release(ctx, *version, *out, strings.Split(*targets, ","))
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

func release(ctx context.Context, version, out string, targets []string) error {
	if !versionForm.MatchString(version) {
		return errors.New("pass a version such as v1.0.0 or v1.0.0-rc.1")
	}
	for _, target := range targets {
		if !targetForm.MatchString(target) {
			return fmt.Errorf("%q is not a target such as linux/amd64", target)
		}
	}
	papers, err := collect(os.DirFS("."))
	if err != nil {
		return fmt.Errorf("run this from the repository's root: %w", err)
	}
	if err := os.MkdirAll(out, 0o750); err != nil {
		return err
	}
	var sums strings.Builder
	for _, target := range targets {
		system, processor, _ := strings.Cut(target, "/")
		binary, err := build(ctx, version, system, processor)
		if err != nil {
			return fmt.Errorf("building for %s: %w", target, err)
		}
		folder := strings.Join([]string{"pixonce", version, system, processor}, "_")
		name, pack := folder+".tar.gz", packTar
		if system == "windows" {
			name, pack = folder+".zip", packZip
		}
		archive, err := pack(folder, append([]member{binary}, papers...))
		if err != nil {
			return err
		}
		if err := publish(filepath.Join(out, name), archive); err != nil {
			return err
		}
		fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256(archive), name)
	}
	return publish(filepath.Join(out, "SHA256SUMS"), []byte(sums.String()))
}

func build(ctx context.Context, version, system, processor string) (member, error) {
	binary := member{name: "pixonce", mode: 0o755}
	if system == "windows" {
		binary.name += ".exe"
	}
	scratch, err := os.MkdirTemp("", "pixonce-release-")
	if err != nil {
		return binary, err
	}
	defer os.RemoveAll(scratch)
	path := filepath.Join(scratch, binary.name)
	command := exec.CommandContext(ctx, "go", "build", "-trimpath", "-o", path, //nolint:gosec // the version was checked
		"-ldflags", "-s -w -X github.com/pixonce/pixonce.version="+version, "./cmd/pixonce")
	command.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+processor)
	command.Stderr = os.Stderr
	if err := command.Run(); err != nil {
		return binary, err
	}
	binary.content, err = os.ReadFile(path)
	return binary, err
}

func publish(path string, content []byte) error {
	fmt.Println(path)
	return os.WriteFile(path, content, 0o644) //nolint:gosec // a release is public
}
