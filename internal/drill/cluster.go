package drill

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"time"

	"github.com/pixonce/pixonce/client"
)

const (
	// callTimeout is the gateway's and the naive client's limit on one call to the sandbox.
	callTimeout = time.Second
	// postgresNodes share a PostgreSQL database. SQLite gets one node.
	postgresNodes = 3
	// A node is killed at random gaps of up to longestTruce.
	longestTruce = 2500 * time.Millisecond
)

// config takes the database from the environment, so that its password is in no file or command line.
const config = `database = "${` + childVariable + `}"

[[provider]]
name = "sandbox"
kind = "lbpay"
url = %q
client_id = "sandbox"
client_secret = "sandbox"
webhook_user = "sandbox"
webhook_password = "sandbox"
rate_limit = 10000
timeout = %q
poll_interval = "50ms"
`

// cluster is the gateway under test: child processes that share the scratch database.
type cluster struct {
	binary  string
	scratch *scratch
	bank    *bank
	key     string
	nodes   []node
	kills   int
}

type node struct {
	command *exec.Cmd
	// client changes at each start, as the node takes a free port.
	client atomic.Pointer[client.Client]
}

func startCluster(ctx context.Context, binary string, s *scratch, b *bank) (*cluster, error) {
	c := &cluster{binary: binary, scratch: s, bank: b, nodes: make([]node, 1)}
	if s.schema != "" {
		c.nodes = make([]node, postgresNodes)
	}
	if err := os.WriteFile(s.config(), fmt.Appendf(nil, config, b.url, callTimeout), 0o600); err != nil {
		return nil, err
	}
	var created struct{ Key string }
	if err := c.run(ctx, &created, "key", "create", "--name", "drill", "--role", "admin"); err != nil {
		return nil, err
	}
	c.key = created.Key
	for i := range c.nodes {
		if err := c.start(ctx, &c.nodes[i]); err != nil {
			c.stop()
			return nil, err
		}
	}
	return c, nil
}

func (c *cluster) command(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, c.binary, append(args, "--config", c.scratch.config(), "--json")...) //nolint:gosec // this program itself
	command.Env = append(os.Environ(), childVariable+"="+c.scratch.database)
	return command
}

// reply is what every command prints with --json when it cannot do its work.
type reply struct{ Error string }

// run runs a command to its end, and decodes what it printed, whatever it found.
func (c *cluster) run(ctx context.Context, into any, args ...string) error {
	var output bytes.Buffer
	command := c.command(ctx, args...)
	command.Stdout = &output
	err := startChild(command)
	if err == nil {
		err = command.Wait()
	}
	var failed reply
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case json.Unmarshal(output.Bytes(), &failed) != nil:
		return fmt.Errorf("pixonce %s gave no result: %w", args[0], err)
	case failed.Error != "":
		_ = json.Unmarshal(output.Bytes(), into) // A refused resume still lists its objections.
		return fmt.Errorf("pixonce %s: %s", args[0], failed.Error)
	}
	return json.Unmarshal(output.Bytes(), into)
}

// start returns once the node takes requests. The sandbox calls back the node that started last.
func (c *cluster) start(ctx context.Context, n *node) error {
	command := c.command(ctx, "serve", "--listen", "127.0.0.1:0")
	output, err := command.StdoutPipe()
	if err != nil {
		return err
	}
	if err := startChild(command); err != nil {
		return fmt.Errorf("starting the gateway: %w", err)
	}
	n.command = command
	defer time.AfterFunc(patience, func() { _ = command.Process.Kill() }).Stop()
	var greeting struct {
		reply
		URL string
	}
	if err := json.NewDecoder(output).Decode(&greeting); err != nil || greeting.URL == "" {
		return cmp.Or(ctx.Err(), errors.New(strings.TrimSuffix("the gateway did not start: "+greeting.Error, ": ")))
	}
	caller, err := client.New(greeting.URL, c.key, client.Options{RetryFor: -1})
	if err != nil {
		return err
	}
	n.client.Store(caller)
	return c.bank.SetWebhook(greeting.URL + "/webhooks/sandbox")
}

// kill is kill -9.
func (n *node) kill() {
	if n.command != nil {
		_ = n.command.Process.Kill() // It may be dead already.
		_ = n.command.Wait()         // The error is the signal.
		n.command = nil
	}
}

func (c *cluster) stop() {
	for i := range c.nodes {
		c.nodes[i].kill()
	}
}

// whileDown kills every node, does some work, and starts them again.
func (c *cluster) whileDown(ctx context.Context, work func(context.Context) error) error {
	c.stop()
	c.kills += len(c.nodes)
	err := work(ctx)
	for i := 0; i < len(c.nodes) && err == nil; i++ {
		err = c.start(ctx, &c.nodes[i])
	}
	return err
}

// harass kills a node and starts it again, over and over.
func (c *cluster) harass(ctx context.Context, until <-chan struct{}, random *rand.Rand) error {
	for {
		truce := time.Duration(random.Int64N(int64(longestTruce)))
		select {
		case <-until:
			return nil
		case <-time.After(truce):
		}
		victim := &c.nodes[random.IntN(len(c.nodes))]
		victim.kill()
		c.kills++
		if err := c.start(ctx, victim); err != nil {
			return err
		}
	}
}

// any gives a client of any node, as a load balancer would.
func (c *cluster) any() *client.Client { return c.nodes[rand.IntN(len(c.nodes))].client.Load() }
