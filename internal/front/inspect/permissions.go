package inspect

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"rein"
	"rein/agent"
	"rein/internal/clip"
	"rein/internal/config"
	"rein/internal/guard/permission"
	"rein/internal/workspace"
	"rein/internal/workspace/sandbox"
)

// Rules writes the mode and the rules that an agent with these options would have.
func Rules(o rein.Options, stdout, stderr io.Writer) error {
	return withGate(o, stderr, func(in *inspection) error { return in.list(stdout) })
}

// Explain writes whether such an agent could run a shell command, and why.
func Explain(ctx context.Context, o rein.Options, command string, stdout, stderr io.Writer) error {
	return withGate(o, stderr, func(in *inspection) error { return in.explain(ctx, stdout, command) })
}

// inspection is the gate that an agent would have, with no model or session.
type inspection struct {
	gate *permission.Gate
	ws   *workspace.Workspace
	// atStake are the paths of which the gate wanted to know whether undo holds
	// them. Only a session has a checkpoint to tell by.
	atStake []string
}

func withGate(o rein.Options, stderr io.Writer, use func(*inspection) error) error {
	cfg, err := config.Load(config.Options{Settings: o.Settings, Trust: o.Trust, Only: config.Only{Sources: o.SettingSources}})
	if err != nil {
		return err
	}
	in := &inspection{ws: cfg.Workspace()}
	if in.ws.Boundary, err = cfg.Boundary(o.AddDirs); err != nil {
		return err
	}
	var box *sandbox.Sandbox
	in.gate, err = permission.New(cfg, in.ws, permission.Options{
		Mode: o.PermissionMode, Allow: o.AllowedTools, Deny: o.DisallowedTools, AllowNet: o.AllowNet,
		Confined: func(ctx context.Context) bool { return box.InForce(ctx) },
		Uncaptured: func(_ context.Context, path string) []string {
			in.atStake = append(in.atStake, in.ws.Rel(path))
			return nil
		},
	})
	if err != nil {
		return err
	}
	if box, err = sandbox.New(cfg, in.ws, sandbox.Options{DeniedReads: in.gate.DeniedReads, MayConnect: in.gate.MayConnect}); err != nil {
		return err
	}
	_, notices := in.gate.Rules()
	for _, name := range cfg.Untrusted() {
		notices = append(notices, name+" has no effect until you run rein trust.")
	}
	for _, notice := range notices {
		fmt.Fprintln(stderr, "rein:", clip.Inert(notice))
	}
	return errors.Join(use(in), in.ws.Close())
}

func (in *inspection) list(out io.Writer) error {
	rules, _ := in.gate.Rules()
	fmt.Fprintf(out, "mode: %s\n", in.gate.Mode())
	if len(rules) == 0 {
		fmt.Fprintln(out, "There are no rules.")
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, r := range rules {
		fmt.Fprintf(table, "%s\t%s\t%s\n", r.Verdict, clip.Inert(strings.ReplaceAll(r.Text, "\n", "␊")), clip.Inert(r.Source))
	}
	return table.Flush()
}

func (in *inspection) explain(ctx context.Context, out io.Writer, command string) error {
	verdict, reasons := in.gate.Explain(ctx, command)
	if verdict == agent.Allow && len(in.atStake) > 0 {
		reasons = append(reasons, "a session would ask if undo did not hold all of "+clip.Line(strings.Join(slices.Compact(in.atStake), ", "), 200))
	}
	_, err := fmt.Fprintln(out, clip.Inert(strings.Join(append([]string{fmt.Sprintf("%s (in %s mode)", verdict, in.gate.Mode())}, reasons...), "\n  ")))
	return err
}
