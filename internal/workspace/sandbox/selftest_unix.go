//go:build unix

package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"rein/internal/workspace"
)

// probe tries what must work and what must not, on files and a port that were
// made for it. It exits with 10 plus the index of what went wrong.
const probe = `true >"$1" || exit 11
true >"$2" && exit 12
read -r line <"$3"; test -z "$line" || exit 13
test "$0" = /bin/bash || exit 10
true <>"/dev/tcp/127.0.0.1/$4" || exit 14
true <>"/dev/tcp/127.0.0.1/$5" && exit 15
exit 10`

var probeFaults = []string{
	1: "a command cannot write to its temporary folder", "a command can write outside the project", "a command can read rein's state",
	"a command cannot reach the proxy", "a command can reach a server of this machine",
}

// selfTest runs a real command in the cell.
func (c *cell) selfTest() error {
	shell, err := exec.LookPath("/bin/bash")
	if err != nil {
		shell = "/bin/sh" // which has no way to try the network
	}
	server, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return err
	}
	defer server.Close()
	port, closed := server.Addr().(*net.TCPAddr).Port, c.network.closedPorts
	if port == c.network.proxyPort { // they are on different networks
		port = 1
	}
	c.network.closedPorts = append(closed, port) //nolint:gocritic // It is put back below.
	inside, outside, secret := filepath.Join(c.store.temp, "probe"), filepath.Join(c.store.shown, "probe"), filepath.Join(c.store.run, "probe")
	defer os.Remove(inside)
	if err := os.WriteFile(secret, []byte("secret\n"), 0o600); err != nil {
		return err
	}

	args := []string{shell, "-c", probe, shell, inside, outside, secret, strconv.Itoa(c.network.proxyPort), strconv.Itoa(port)}
	ctx, cancel := context.WithTimeout(c.s.life, 20*time.Second)
	defer cancel()
	p, err := c.launch(ctx, workspace.Launch{Path: shell, Args: args, Dir: "/"}, c.base)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, p.Kill)()
	exit, err := p.Wait()
	switch fault := exit.Code - 10; {
	case err != nil || ctx.Err() != nil:
		return cmp.Or(err, ctx.Err())
	case fault < 0 || fault >= len(probeFaults):
		return fmt.Errorf("the self-test ended with status %d", exit.Code)
	case fault > 0:
		return errors.New(probeFaults[fault])
	}
	c.network.closedPorts = closed
	c.network.open.Store(true)
	return nil
}
