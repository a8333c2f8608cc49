package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"os/signal"
	"runtime/debug"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"rein/internal/front/serve"
)

// underNohup is read before main takes the signal over, which loses that.
var underNohup = signal.Ignored(syscall.SIGHUP)

func serveCommand() *cobra.Command {
	var o serve.Options
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Host this project's sessions over HTTP, with a page for the browser",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := checkServeOptions(o); err != nil {
				return usageError{err}
			}
			if underNohup {
				signal.Ignore(syscall.SIGHUP)
			}
			if os.Getenv("GOGC") == "" {
				debug.SetGCPercent(40) // the heap is all the open sessions, too much to let it double
			}
			var saying sync.Mutex
			o.Say = func(line string) {
				saying.Lock()
				defer saying.Unlock()
				cmd.PrintErrln(line)
			}
			return serve.Run(cmd.Context(), o)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&o.Listen, "listen", "127.0.0.1:7346", "the `address` to listen on; any but loopback needs TLS or --insecure-http")
	flags.StringVar(&o.CertFile, "tls-cert", "", "a `file` with the certificate for HTTPS, in PEM")
	flags.StringVar(&o.KeyFile, "tls-key", "", "a `file` with its key, in PEM")
	flags.BoolVar(&o.Insecure, "insecure-http", false, "allow plain HTTP on an address that other machines can reach")
	flags.StringSliceVar(&o.Hosts, "allow-host", nil, "more `names` by which clients may address the server, such as a proxy's")
	flags.IntVar(&o.MaxSessions, "max-sessions", 256, "hold at most `n` sessions")
	flags.Float64Var(&o.DailyUSD, "daily-budget-usd", 50, "spend at most so many `dollars` on all sessions in a day (UTC)")
	flags.DurationVar(&o.Idle, "idle", 5*time.Minute, "the `time` after which an idle session gives up its sandbox and its memory")
	flags.BoolVar(&o.Schedules, "schedules", true, "fire the durable jobs of rein cron")
	hostFlags(flags, &o.Agent)
	cmd.AddCommand(serveTokenCommand())
	return cmd
}

func checkServeOptions(o serve.Options) error {
	switch {
	case (o.CertFile == "") != (o.KeyFile == ""):
		return errors.New("--tls-cert and --tls-key go together: give both")
	case o.MaxSessions < 1:
		return fmt.Errorf("--max-sessions is %d: it must be 1 or more", o.MaxSessions)
	case !(o.DailyUSD > 0) || math.IsInf(o.DailyUSD, 0):
		return fmt.Errorf("--daily-budget-usd is %g: it must be a number above 0", o.DailyUSD)
	case o.Idle <= 0:
		return fmt.Errorf("--idle is %v: it must be more than 0, as in 5m", o.Idle)
	}
	return nil
}

func serveTokenCommand() *cobra.Command {
	var renew bool
	cmd := &cobra.Command{
		Use:   "token",
		Short: "Print the token of this project's server",
		Args:  cobra.NoArgs,
		RunE: act(func(a action, _ []string) error {
			get := serve.Token
			if renew {
				get = serve.NewToken
			}
			token, err := get(a.cfg)
			if err == nil {
				a.say("%s", token)
			}
			return err
		}),
	}
	cmd.Flags().BoolVar(&renew, "new", false, "replace it, which signs every client out")
	return cmd
}
