// Package pgtest runs throwaway PostgreSQL servers for tests and benchmarks.
package pgtest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgconn"
)

// ErrNoPrograms is Start's error on a machine without a PostgreSQL server.
var ErrNoPrograms = errors.New("PostgreSQL's initdb is neither on PATH nor in /usr/lib/postgresql/*/bin; install the postgresql package")

// Password is in every URL, so that tests can look for it in errors and logs.
const Password = "pgtest-password"

// Server is a server on loopback, with PostgreSQL's default durability.
type Server struct {
	programs, dir string
	port          int
	databases     atomic.Int64
	// The janitor removes the server once its lifeline closes, which happens however this process ends.
	janitor  *exec.Cmd
	lifeline io.Closer
}

// Start makes and starts a server. Each setting is a line of postgresql.conf.
func Start(settings ...string) (*Server, error) {
	programs, err := findPrograms()
	if err != nil {
		return nil, err
	}
	s := &Server{programs: programs}
	if s.dir, err = os.MkdirTemp("", "pgtest"); err != nil {
		return nil, err
	}
	if err := s.hireJanitor(); err != nil {
		return nil, errors.Join(err, os.RemoveAll(s.dir))
	}
	if err := s.create(settings); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func findPrograms() (string, error) {
	initdb, err := exec.LookPath("initdb")
	if err != nil {
		found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
		if len(found) == 0 {
			return "", ErrNoPrograms
		}
		initdb = found[len(found)-1]
	}
	// A link on PATH may have only some of the other programs beside it.
	initdb, err = filepath.EvalSymlinks(initdb)
	return filepath.Dir(initdb), err
}

func (s *Server) hireJanitor() (err error) {
	if err := own(s.dir); err != nil {
		return err
	}
	const script = `read -r _; "$0" stop -D "$1" -m immediate; cd / && rm -rf "$1"`
	if s.janitor, err = s.command("/bin/sh", "-c", script, filepath.Join(s.programs, "pg_ctl"), s.dir); err != nil {
		return err
	}
	if s.lifeline, err = s.janitor.StdinPipe(); err != nil {
		return err
	}
	return s.janitor.Start()
}

func (s *Server) create(settings []string) error {
	if err := s.run("initdb", "--no-sync", "--auth=trust", "--username=postgres", "--encoding=UTF8", "--locale=C"); err != nil {
		return err
	}
	if err := s.choosePort(); err != nil {
		return err
	}
	settings = append([]string{"listen_addresses = '127.0.0.1'", "port = " + strconv.Itoa(s.port), "unix_socket_directories = ''",
		"max_connections = 200", "dynamic_shared_memory_type = mmap"}, settings...)
	if err := os.WriteFile(filepath.Join(s.dir, "postgresql.auto.conf"), []byte(strings.Join(settings, "\n")+"\n"), 0o600); err != nil {
		return err
	}
	if err := s.Restart(); err != nil {
		return err
	}
	return s.Exec("CREATE ROLE app LOGIN")
}

// choosePort stays below the ports that the system hands out, so that no client takes it during a restart.
func (s *Server) choosePort() (err error) {
	for range 100 {
		s.port = 6000 + rand.IntN(6000)
		var listener net.Listener
		if listener, err = new(net.ListenConfig).Listen(context.Background(), "tcp", s.Addr()); err == nil {
			return listener.Close()
		}
	}
	return err
}

// NewDatabase makes an empty database, and gives the URL of its owner, who is no superuser.
func (s *Server) NewDatabase() (string, error) {
	name := fmt.Sprint("test", s.databases.Add(1))
	return s.url("app", name), s.Exec("CREATE DATABASE " + name + " OWNER app")
}

func (s *Server) url(user, database string) string {
	return fmt.Sprintf("postgres://%s:%s@%s/%s?sslmode=disable", user, Password, s.Addr(), database)
}

// Addr is the server's host and port, which a restart keeps.
func (s *Server) Addr() string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(s.port)) }

// Exec runs each statement as the superuser.
func (s *Server) Exec(statements ...string) error {
	ctx := context.Background()
	conn, err := pgconn.Connect(ctx, s.url("postgres", "postgres"))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	for _, statement := range statements {
		if err := conn.Exec(ctx, statement).Close(); err != nil {
			return err
		}
	}
	return nil
}

// Crash ends every process of the server with no checkpoint, so Restart must replay the log.
func (s *Server) Crash() error { return s.run("pg_ctl", "stop", "-m", "immediate") }

// Restart starts the server, stopping it first if it runs, and returns once it takes connections.
func (s *Server) Restart() error {
	log, start := filepath.Join(s.dir, "server.log"), "start"
	if s.run("pg_ctl", "status") == nil {
		start = "restart"
	}
	if err := s.run("pg_ctl", start, "-m", "fast", "-l", log); err != nil {
		text, _ := os.ReadFile(log)
		return fmt.Errorf("%w\n%s", err, text[max(0, len(text)-2000):])
	}
	return nil
}

// Demote restarts the server as a read-only standby.
func (s *Server) Demote() error {
	if err := os.WriteFile(filepath.Join(s.dir, "standby.signal"), nil, 0o600); err != nil {
		return err
	}
	return s.Restart()
}

// Promote does what a failover does: the server comes back as the primary, on a new timeline.
func (s *Server) Promote() error {
	if _, err := os.Stat(filepath.Join(s.dir, "standby.signal")); err != nil {
		if err := s.Demote(); err != nil {
			return err
		}
	}
	return s.run("pg_ctl", "promote")
}

// Close stops the server and removes its files.
func (s *Server) Close() error { return errors.Join(s.lifeline.Close(), s.janitor.Wait()) }

func (s *Server) run(program string, args ...string) error {
	cmd, err := s.command(filepath.Join(s.programs, program), append(args, "-D", s.dir)...)
	if err != nil {
		return err
	}
	if err := own(s.dir); err != nil {
		return err
	}
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s %s: %w\n%s", program, args[0], err, output)
	}
	return nil
}

func (s *Server) command(program string, args ...string) (cmd *exec.Cmd, err error) {
	cmd = exec.CommandContext(context.Background(), program, args...) //nolint:gosec // the programs are PostgreSQL's own
	cmd.Dir = s.dir
	cmd.SysProcAttr, err = processAttributes()
	return cmd, err
}
