package proxy

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"
	socks "golang.org/x/net/proxy"
)

// target is where a client wants to go. Its host has one spelling.
type target struct {
	scheme, host string
	port         int
}

func (t target) String() string { return joinPort(t.host, t.port) }

var defaultPorts = map[string]string{"http": "80", "https": "443", "socks5": "1080", "socks5h": "1080"}

func parseTarget(scheme string, u *url.URL) (target, error) {
	host := strings.TrimSuffix(strings.ToLower(u.Hostname()), ".")
	port, err := strconv.ParseUint(cmp.Or(u.Port(), defaultPorts[scheme]), 10, 16)
	if ip, notIP := netip.ParseAddr(host); notIP == nil {
		host = ip.Unmap().WithZone("").String()
	} else if strings.Contains("."+host+".", "..") || len(host) > 253 || strings.Trim(host, "abcdefghijklmnopqrstuvwxyz0123456789.-_") != "" {
		err = strconv.ErrSyntax
	}
	if err != nil || port == 0 || scheme != "http" && scheme != "https" {
		return target{}, errors.New("this is an HTTP proxy: send CONNECT host:port, or a request for a whole http URL")
	}
	return target{scheme, host, int(port)}, nil
}

// refusal is a decision, as opposed to a failure.
type refusal struct{ error }

// route is an approved way to a target: through the user's proxy, or to
// addresses that were looked up once, so that they cannot change after the check.
type route struct {
	to        target
	via       *url.URL
	addresses []netip.Addr
}

func (p *proxy) route(ctx context.Context, to target) (route, error) {
	way, approved := route{to: to}, to.host
	ip, err := netip.ParseAddr(to.host)
	switch {
	case err == nil:
		way.addresses, approved = []netip.Addr{ip}, nameOf(ip)
	case to.host == "localhost" || strings.HasSuffix(to.host, ".localhost"):
		way.addresses, approved = []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}, "localhost"
	}
	// Before any lookup, since the name itself can carry data out.
	if err := p.MayConnect(ctx, approved, to.port); err != nil {
		return way, refusal{err}
	}
	if approved == "localhost" {
		return way, nil
	}
	if way.via, err = p.upstream(to, p.setting("http_proxy", "all_proxy"), p.setting("https_proxy", "all_proxy")); err != nil || way.via != nil || way.addresses != nil {
		return way, err
	}
	if way.addresses, err = p.Lookup(ctx, "ip", to.host); err != nil {
		return way, err
	}
	if !slices.ContainsFunc(way.addresses, private) || p.configured(to) {
		return way, nil
	}
	if public := slices.DeleteFunc(slices.Clone(way.addresses), private); len(public) > 0 {
		way.addresses = public
		return way, nil
	}
	// Whoever owns a name can point it anywhere, so the address needs leave of its own.
	way.addresses = way.addresses[:1]
	if err := p.MayConnect(ctx, nameOf(way.addresses[0]), to.port); err != nil {
		return way, refusal{fmt.Errorf("the name leads to the private address %s: %w", way.addresses[0].Unmap(), err)}
	}
	return way, nil
}

func nameOf(ip netip.Addr) string {
	if ip = ip.Unmap(); ip.IsLoopback() || ip.IsUnspecified() {
		return "localhost"
	}
	return ip.String()
}

// private reports whether ip is this machine's, or one that the internet cannot reach.
func private(ip netip.Addr) bool {
	if ip = ip.Unmap(); !ip.IsGlobalUnicast() || ip.IsPrivate() || netip.MustParsePrefix("100.64.0.0/10").Contains(ip) {
		return true
	}
	own, _ := net.InterfaceAddrs() // unknown is as good as none
	return slices.ContainsFunc(own, func(a net.Addr) bool { return strings.HasPrefix(a.String(), ip.String()+"/") })
}

// setting returns the first of the variables that is set, in either letter case.
func (p *proxy) setting(names ...string) (value string) {
	for _, name := range names {
		value = cmp.Or(value, p.Getenv(name), p.Getenv(strings.ToUpper(name)))
	}
	return value
}

func (p *proxy) upstream(to target, plain, secure string) (*url.URL, error) {
	config := httpproxy.Config{HTTPProxy: plain, HTTPSProxy: secure, NoProxy: p.setting("no_proxy")}
	return config.ProxyFunc()(&url.URL{Scheme: to.scheme, Host: to.String()})
}

// configured reports whether the user's own settings say that a name is on
// their network: as a mirror, or as an exception from their proxy.
func (p *proxy) configured(to target) bool {
	const anyProxy = "proxy.invalid"
	if via, _ := p.upstream(to, anyProxy, anyProxy); via == nil && p.setting("no_proxy") != "*" {
		return true
	}
	for word := range strings.FieldsFuncSeq(p.Mirrors(), func(r rune) bool { return r <= ' ' || strings.ContainsRune(`"',|=<>()+`, r) }) {
		if u, err := url.Parse(word); err == nil {
			if mirror, err := parseTarget(u.Scheme, u); err == nil && mirror.String() == to.String() {
				return true
			}
		}
	}
	return false
}

const dialTimeout = 30 * time.Second

// firstHop connects to the user's proxy, or else to the address that answers first.
func (r route) firstHop(ctx context.Context) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	var dialer net.Dialer
	if r.via != nil {
		return dialer.DialContext(ctx, "tcp", net.JoinHostPort(r.via.Hostname(), cmp.Or(r.via.Port(), defaultPorts[r.via.Scheme])))
	}
	won, lost := make(chan net.Conn), make(chan error, len(r.addresses))
	attempt := func(ip netip.Addr) {
		conn, err := dialer.DialContext(ctx, "tcp", joinPort(ip.Unmap().String(), r.to.port))
		if err != nil {
			lost <- err
			return
		}
		select {
		case won <- conn:
		case <-ctx.Done():
			conn.Close()
			lost <- ctx.Err()
		}
	}
	var err error
	for started, failed := 0, 0; failed < len(r.addresses); {
		var next <-chan time.Time
		if started < len(r.addresses) {
			go attempt(r.addresses[started])
			started, next = started+1, time.After(250*time.Millisecond) // as RFC 8305 advises
		}
		select {
		case conn := <-won:
			return conn, nil
		case err = <-lost:
			failed++
		case <-next:
		}
	}
	return nil, cmp.Or(err, errors.New("the name has no address"))
}

// dial connects to the target.
func (r route) dial(ctx context.Context) (net.Conn, error) {
	if r.via != nil && strings.HasPrefix(r.via.Scheme, "socks") {
		dialer, err := socks.FromURL(r.via, &net.Dialer{Timeout: dialTimeout})
		if err != nil {
			return nil, err
		}
		return dialer.(socks.ContextDialer).DialContext(ctx, "tcp", r.to.String())
	}
	conn, err := r.firstHop(ctx)
	if err != nil || r.via == nil {
		return conn, err
	}
	if r.via.Scheme == "https" {
		conn = tls.Client(conn, &tls.Config{ServerName: r.via.Hostname()})
	}
	if err := r.askUpstream(conn); err != nil {
		conn.Close()
		return nil, fmt.Errorf("your proxy, %s: %w", r.via.Host, err)
	}
	return conn, nil
}

func (r route) askUpstream(conn net.Conn) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: r.to.String()}, Host: r.to.String(), Header: http.Header{}}
	if password, _ := r.via.User.Password(); r.via.User != nil {
		request.Header.Set("Proxy-Authorization", basic(r.via.User.Username(), password))
	}
	if err := cmp.Or(conn.SetDeadline(time.Now().Add(dialTimeout)), request.Write(conn)); err != nil {
		return err
	}
	response, err := http.ReadResponse(bufio.NewReader(byteByByte{conn}), request) //nolint:bodyclose // Its body is the tunnel.
	if err != nil {
		return err
	}
	if response.StatusCode/100 != 2 {
		return errors.New(response.Status)
	}
	return conn.SetDeadline(time.Time{})
}

// byteByByte keeps a buffer from reading on into the tunnel.
type byteByByte struct{ io.Reader }

func (r byteByByte) Read(b []byte) (int, error) { return r.Reader.Read(b[:1]) }
