package permission

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"strconv"

	"rein/agent"
	"rein/internal/jsonx"
	"rein/session"
)

// fetch judges a host that one of rein's own tools will reach.
func (j *judge) fetch(host string) {
	if host == agent.AnyHost {
		if j.toolRule() == nil {
			j.ask(j.name, "%s sends what it is given off this machine", j.name)
		}
		return
	}
	to := fetched(host)
	// A rule for the whole tool is about the web, and opens no address beside it.
	_, notAddress := netip.ParseAddr(to.host)
	onTheWeb := notAddress != nil && to.host != localhost
	if j.reach(to, false) || onTheWeb && j.toolRule() != nil {
		return
	}
	if onTheWeb && (to.port == 443 || to.port == 80) {
		to.port = 0
	}
	j.ask("WebFetch(domain:"+to.String()+")", "it would reach %v", to)
}

func fetched(host string) endpoint {
	name, port, err := net.SplitHostPort(host)
	if err != nil {
		return newEndpoint(host, 0)
	}
	number, _ := strconv.Atoi(port) // no number is no port
	return newEndpoint(name, number)
}

// MayFetch decides whether a running call may also reach host:port, such as
// after a redirect, and may ask the user. The records belong with its result.
func (g *Gate) MayFetch(ctx context.Context, call *agent.Call, host string, port int) ([]*session.Record, error) {
	to := newEndpoint(host, port)
	if slices.ContainsFunc(call.Effects.Hosts, func(declared string) bool { return fetched(declared) == to }) {
		return nil, nil
	}
	onward := *call
	onward.Advice, onward.Effects = agent.Advice{}, agent.Effects{ReadOnly: true, Subject: call.Effects.Subject, Hosts: []string{to.String()}}
	o, err := g.decide(ctx, &onward)
	if err != nil || o.refusal == "" {
		return o.records, err
	}
	denial := agent.Denial{Tool: call.Tool.Name, CallID: call.ID, Input: jsonx.Encode(map[string]any{"host": to.host, "port": to.port})}
	return append(o.records, agent.Denied.New(denial)), errors.New(o.refusal)
}
