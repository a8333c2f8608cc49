package provider

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"time"

	"rein/internal/clip"
	"rein/internal/config"
	"rein/internal/workspace"
)

// keyring is one entry in the system's store of secrets. It is reached through
// the system's own command, security on macOS and secret-tool elsewhere, so it
// costs nothing until it is used. A key is never an argument, which any user could see.
type keyring struct {
	cfg     *config.Config
	account string
}

func (s *Set) keyring(provider, address string) keyring {
	digest := sha256.Sum256([]byte(provider + " " + address))
	return keyring{s.cfg, fmt.Sprintf("%x", digest[:8])}
}

// set stores key, and reports whether it can be read back.
func (k keyring) set(ctx context.Context, key string) bool {
	input, command := key, "secret-tool store --label=rein service rein account "+k.account
	if runtime.GOOS == "darwin" {
		input, command = fmt.Sprintf("add-generic-password -U -s rein -a %s -X %x\n", k.account, key), "security -i"
	}
	if _, err := k.run(ctx, command, input); err != nil {
		return false
	}
	stored, err := k.get(ctx)
	return err == nil && stored == key
}

func (k keyring) get(ctx context.Context) (string, error) {
	command := "secret-tool lookup service rein account "
	if runtime.GOOS == "darwin" {
		command = "security find-generic-password -w -s rein -a "
	}
	return k.run(ctx, command+k.account, "")
}

// remove succeeds also if the entry is gone already.
func (k keyring) remove(ctx context.Context) error {
	command := "secret-tool clear service rein account "
	if runtime.GOOS == "darwin" {
		command = "security delete-generic-password -s rein -a "
	}
	if _, err := k.run(ctx, command+k.account, ""); !errors.Is(err, errNoEntry) {
		return err
	}
	return nil
}

var errNoEntry = errors.New("it has no such entry")

func (k keyring) run(ctx context.Context, command, input string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute) // the user may be asked to unlock it
	defer cancel()
	ws := k.cfg.Workspace()
	defer ws.Close()
	var out, complaint bytes.Buffer
	exit, err := ws.Run(ctx, workspace.Command{Args: strings.Fields(command), Dir: k.cfg.Home, Stdin: []byte(input), Stdout: &out, Stderr: &complaint})
	const notInKeychain = 44
	switch err = cmp.Or(err, ctx.Err()); {
	case err != nil:
		return "", err
	case exit.Code == notInKeychain, exit.Code != 0 && complaint.Len() == 0:
		return "", errNoEntry
	case exit.Code != 0:
		return "", errors.New(clip.Line(complaint.String(), 200))
	}
	return strings.TrimSpace(out.String()), nil
}
