package permission

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"path"
	"slices"
	"strconv"
	"strings"

	"rein/agent"
	"rein/internal/clip"
)

const (
	localhost = "localhost"
	// allRegistries names the package registries as one.
	allRegistries = "registries"
)

// endpoint is a host and a port, or a pattern for them.
type endpoint struct {
	host string
	port int // 0 for any
}

// newEndpoint gives each host one spelling.
func newEndpoint(host string, port int) endpoint {
	host = strings.TrimSuffix(strings.ToLower(strings.Trim(host, "[] ")), ".")
	if ip, err := netip.ParseAddr(host); err == nil {
		if host = ip.Unmap().String(); ip.Unmap().IsLoopback() || ip.IsUnspecified() {
			host = localhost
		}
	}
	return endpoint{host, port}
}

func parseEndpoint(spec string, verdict agent.Verdict) (e endpoint, err error) {
	host, port, err := net.SplitHostPort(spec)
	if err != nil {
		host, port = spec, ""
	}
	number, err := strconv.ParseUint(port, 10, 16)
	switch e = newEndpoint(host, int(number)); {
	case !plausible(strings.ReplaceAll(e.host, "*", "x")) || port != "" && port != "*" && (err != nil || number == 0):
		return e, errors.New("write a host, as in example.com, *.example.com or localhost:5432")
	case e.host == localhost && port == "" && verdict == agent.Allow:
		return e, errors.New("give the port, as in localhost:5432, or localhost:* for all")
	}
	return e, nil
}

// plausible reports whether a host is a name or an address, and so cannot be
// taken for a pattern or hide anything in a question.
func plausible(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil || host != "" && strings.Trim(host, "abcdefghijklmnopqrstuvwxyz0123456789-_.") == ""
}

func (e endpoint) String() string {
	if e.port == 0 {
		return e.host
	}
	return net.JoinHostPort(e.host, strconv.Itoa(e.port))
}

// covers matches a pattern. A * at its start stands for any subdomains, and
// elsewhere for text without a dot.
func (e endpoint) covers(to endpoint) bool {
	if e.port != 0 && e.port != to.port {
		return false
	}
	pattern, labels := strings.Split(e.host, "."), strings.Split(to.host, ".")
	if pattern[0] == "*" && len(labels) > len(pattern) {
		labels = labels[len(labels)-len(pattern):]
	}
	return slices.EqualFunc(pattern, labels, func(p, label string) bool { ok, _ := path.Match(p, label); return ok })
}

// coversHost reports whether a Net or WebFetch rule covers an endpoint. No
// wildcard opens this machine or a bare address, and a port of this machine
// needs a rule of its own.
func (g *Gate) coversHost(r *rule, to endpoint, byCommand bool) bool {
	if r.tool == netTool && r.spec == "" {
		return r.Verdict != agent.Allow
	}
	if r.host.host == "" || r.tool == netTool && !byCommand {
		return false
	}
	if r.tool == netTool && r.host.host == allRegistries {
		return g.isRegistry(to)
	}
	if _, err := netip.ParseAddr(to.host); r.Verdict == agent.Allow && (err == nil || to.host == localhost) {
		if r.host.host != to.host || byCommand && to.host == localhost && r.tool != netTool {
			return false
		}
	}
	return r.host.covers(to)
}

func (g *Gate) isRegistry(to endpoint) bool {
	return slices.ContainsFunc(g.registries(), func(e endpoint) bool {
		return e.host == to.host && (e.port == to.port || e.port == 0 && (to.port == 443 || to.port == 80))
	})
}

// reach applies the rules for hosts, and reports whether one allows it.
func (j *judge) reach(to endpoint, byCommand bool) bool {
	if !plausible(to.host) {
		j.add(finding{verdict: agent.Deny, why: fmt.Sprintf("%q is not the name of a host", clip.Head(to.host, 100))})
	}
	for _, r := range j.limits {
		if (byCommand || r.tool == fetchTool) && j.gate.coversHost(r, to, byCommand) {
			j.limit(r, to.String())
		}
	}
	return j.allowRule(func(r *rule) bool { return j.gate.coversHost(r, to, byCommand) }) != nil
}
