package permission

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"rein/agent"
	"rein/internal/clip"
	"rein/internal/jsonx"
	"rein/session"
)

func (g *Gate) judgeConnection(ctx context.Context, to endpoint) *judge {
	j := g.newJudge(ctx, "", agent.Effects{})
	switch {
	case j.reach(to, true):
	case g.listedHosts:
		j.add(finding{verdict: agent.Deny, why: fmt.Sprintf("the settings let commands reach listed hosts only, and %v is not listed", to)})
	default:
		j.ask("Net("+g.scope(to)+")", "%v has not been approved", to)
	}
	return j
}

// scope is what a question about an endpoint is about: all registries, the
// whole of a web host, or else the one port.
func (g *Gate) scope(to endpoint) string {
	switch {
	case g.isRegistry(to):
		return allRegistries
	case to.host != localhost && to.host != allRegistries && (to.port == 443 || to.port == 80):
		return to.host
	default:
		return to.String()
	}
}

// MayConnect decides whether a command may reach host:port, and may ask the
// user. The error says why not.
func (g *Gate) MayConnect(ctx context.Context, host string, port int) error {
	to := newEndpoint(host, port)
	if g.judgeConnection(ctx, to).verdict() == agent.Allow {
		return nil
	}
	command := g.runningCommand()
	if command != nil { // its question ends with it
		var cancel context.CancelFunc
		ctx, cancel = context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(command.ctx, cancel)()
	}
	done, err := g.takeTurn(ctx)
	if err != nil {
		return err
	}
	defer done()
	o, err := g.connect(ctx, to, command)
	if err != nil {
		return err
	}
	g.report(to, command, o)
	if o.refusal != "" {
		return errors.New(o.refusal)
	}
	return nil
}

// runningCommand returns the call that a connection most likely belongs to, or
// nil if it can only be a process left in the background.
func (g *Gate) runningCommand() *running {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, r := range slices.Backward(g.running) {
		if r.gate == g && r.call.Effects.Command != "" && !r.call.Effects.ReadOnly {
			return r
		}
	}
	return nil
}

// connect settles a connection. An answer holds until the user's next input,
// since one install makes hundreds of them.
func (g *Gate) connect(ctx context.Context, to endpoint, command *running) (o outcome, err error) {
	j, scope := g.judgeConnection(ctx, to), g.scope(to)
	flag := ""
	if j.cure() != nil {
		flag = strings.TrimSuffix("--allow-net="+scope, "="+allRegistries)
	}
	g.mu.Lock()
	answer, answered := g.answers[scope]
	g.mu.Unlock()
	a := g.agentFor(command)
	switch {
	case j.verdict() == agent.Allow:
		return o, nil
	case j.verdict() == agent.Deny:
		return outcome{refusal: j.why()}, nil
	case answered:
		return outcome{refusal: answer}, nil
	case j.mode == DontAsk:
		return outcome{refusal: unasked(j.why(), dontAskReason, flag)}, nil
	case a == nil:
		return outcome{refusal: unasked(j.why(), nobodyThere, flag)}, nil
	}
	if o, err = g.put(ctx, a, g.connectionQuestion(j, to, command), j.cure(), unasked(j.why(), nobodyThere, flag)); err == nil {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.answers[scope] = o.refusal
	}
	return o, err
}

// agentFor returns the agent to ask through, or nil if none has started.
func (g *Gate) agentFor(command *running) *agent.Agent {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch tenant := g.tenant.Load(); {
	case command != nil:
		return command.call.Agent
	case tenant != nil:
		return tenant
	case g.main != nil:
		return g.main.agent.Load()
	default:
		return nil
	}
}

func (g *Gate) connectionQuestion(j *judge, to endpoint, command *running) agent.Question {
	scope := g.scope(to)
	q := agent.Question{Title: "Let commands reach " + scope + "?", Detail: j.why() + ". rein cannot tell a download from an upload."}
	if scope == allRegistries {
		var hosts []string
		for _, e := range g.registries() {
			hosts = append(hosts, e.String())
		}
		q.Title, q.Detail = "Let commands reach the package registries?", q.Detail+"\nThe registries are: "+strings.Join(hosts, ", ")
	}
	if q.Tool, q.Input = Connection, to.asInput(); command != nil {
		q.CallID = command.call.ID
		q.Detail = command.call.Effects.Command + "\n\n" + q.Detail
	}
	q.Detail, q.Choices = clip.Inert(q.Detail), choices("Yes, until my next message", j.cure())
	return q
}

func (e endpoint) asInput() []byte {
	return jsonx.Encode(map[string]any{"host": e.host, "port": e.port})
}

// report logs how a connection fared: with the command's result while that is
// still to come, and otherwise before the next step. A denial is listed once.
func (g *Gate) report(to endpoint, command *running, o outcome) {
	denial := agent.Denial{Tool: Connection, Input: to.asInput()}
	g.mu.Lock()
	defer g.mu.Unlock()
	var records *[]*session.Record
	switch {
	case slices.Contains(g.running, command):
		records, denial.CallID = &command.records, command.call.ID
	case g.main != nil:
		records = &g.main.pending
	default:
		return
	}
	const maxListed = 20
	if o.refusal != "" && len(*records) < maxListed {
		o.records = append(o.records, agent.Denied.New(denial))
	}
	for _, fresh := range o.records {
		if !slices.ContainsFunc(*records, func(r *session.Record) bool { return slices.Equal(r.Data, fresh.Data) }) {
			*records = append(*records, fresh)
		}
	}
}
