// Command rein-fleet runs rein's agent on many machines, through Temporal.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	temporallog "go.temporal.io/sdk/log"
	_ "gocloud.dev/blob/s3blob" // s3:// as a store

	"rein/internal/clip"
	"rein/internal/config"
	"rein/internal/fleet"
	"rein/internal/fleet/store"
)

func main() { os.Exit(run()) }

// release is the version, if the linker has set one.
var release string

// errUnsuccessful has been explained by a status.
var errUnsuccessful = errors.New("it did not succeed")

// usageError is a fault in the command line itself.
type usageError struct{ error }

func run() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal kills

	err := rootCommand().ExecuteContext(ctx)
	switch {
	case err == nil:
		return 0
	case ctx.Err() != nil:
		return 130
	case errors.Is(err, errUnsuccessful):
		return 1
	}
	warn(err.Error())
	if errors.As(err, new(usageError)) {
		return 2
	}
	return 1
}

func warn(text string) { fmt.Fprintln(os.Stderr, "rein-fleet:", clip.Inert(text)) }

func rootCommand() *cobra.Command {
	var f site
	root := &cobra.Command{
		Use:   "rein-fleet",
		Short: "Run rein's agent on many machines",
		Example: `  rein-fleet dev
  rein-fleet submit --repo . --id tests "add tests for the parser"
  rein-fleet logs -f tests
  rein-fleet fetch tests`,
		SilenceErrors: true, SilenceUsage: true,
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		root.Version = cmp.Or(release, info.Main.Version)
	}
	root.SetOut(clip.InertWriter(os.Stdout))
	root.SetErr(clip.InertWriter(os.Stderr))
	flags := root.PersistentFlags()
	flags.StringVar(&f.address, "address", "", "Temporal's `host:port` (default $TEMPORAL_ADDRESS, or "+devAddress+")")
	flags.StringVar(&f.namespace, "namespace", "", "Temporal's namespace (default $TEMPORAL_NAMESPACE, or default)")
	flags.StringVar(&f.queue, "queue", "", "the task queue (default $REIN_FLEET_QUEUE, or rein)")
	flags.StringVar(&f.store, "store", "", "a shared folder or s3://BUCKET (default $REIN_FLEET_STORE, or a folder in rein's state)")
	root.SetFlagErrorFunc(func(c *cobra.Command, err error) error {
		return usageError{fmt.Errorf("%w. See %s --help", err, c.CommandPath())}
	})
	root.AddCommand(devCommand(&f), workerCommand(&f), submitCommand(&f), statusCommand(&f), logsCommand(&f), approveCommand(&f), cancelCommand(&f), fetchCommand(&f))
	return root
}

// site says where the fleet is.
type site struct{ address, namespace, queue, store string }

const devAddress = "127.0.0.1:7233"

// ownConfig is the user's own, whatever folder the command is run in.
func ownConfig() (*config.Config, error) {
	home, _ := os.UserHomeDir() // Load says what to do without one
	return config.Load(config.Options{Dir: home})
}

// ownFolder names one of the fleet's folders in rein's state, which no sandbox shows.
func ownFolder(name string) (string, error) {
	cfg, err := ownConfig()
	if err != nil {
		return "", err
	}
	return filepath.Join(cfg.StateDir, "fleet", name), nil
}

func (f *site) taskQueue() string { return cmp.Or(f.queue, os.Getenv("REIN_FLEET_QUEUE"), "rein") }

func (f *site) openStore(ctx context.Context) (_ *store.Store, err error) {
	address := cmp.Or(f.store, os.Getenv("REIN_FLEET_STORE"))
	if address == "" {
		if address, err = ownFolder("store"); err != nil {
			return nil, err
		}
	}
	return store.Open(ctx, address)
}

// temporal reads the connection's settings as the temporal command does.
func (f *site) temporal() (client.Options, error) {
	o, err := envconfig.LoadDefaultClientOptions()
	o.HostPort, o.Namespace = cmp.Or(f.address, o.HostPort, devAddress), cmp.Or(f.namespace, o.Namespace)
	o.Logger = temporallog.NewStructuredLogger(slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})))
	return o, err
}

func (f *site) dial(ctx context.Context) (client.Client, error) {
	o, err := f.temporal()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	c, err := client.DialContext(ctx, o)
	if err != nil {
		return nil, fmt.Errorf("there is no Temporal at %s: give --address, or start one with rein-fleet dev (%w)", o.HostPort, err)
	}
	return c, nil
}

// withClient makes a command's function of one that needs a client.
func (f *site) withClient(run func(*cobra.Command, *fleet.Client, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) (err error) {
		c := &fleet.Client{Queue: f.taskQueue(), Env: os.Environ(), Warn: warn}
		if c.Temporal, err = f.dial(cmd.Context()); err != nil {
			return err
		}
		defer c.Temporal.Close()
		if c.Store, err = f.openStore(cmd.Context()); err != nil {
			return err
		}
		defer c.Store.Close()
		return run(cmd, c, args)
	}
}

// needsID is for a command that takes one id.
func needsID(cmd *cobra.Command, args []string) error {
	if len(args) != 1 || args[0] == "" {
		return usageError{fmt.Errorf("%s takes one id: rein-fleet status lists them", cmd.Name())}
	}
	return nil
}
