package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"
)

const loginTimeout = 10 * time.Minute

// Login gets and stores a token for a server, by OAuth's authorization code
// flow. It calls visit, which must not wait, with the page for the user's
// browser. Where that cannot reach this machine, the address that it ends on
// may be given to finish instead.
func (set *Servers) Login(ctx context.Context, name string, visit func(page string, finish func(address string))) error {
	s, err := set.remote(name)
	if err != nil {
		return err
	}
	// For a fresh challenge. It is kept with the login, as is one that only a call met.
	_ = set.Restart(ctx, name)
	ctx, cancel := context.WithTimeoutCause(ctx, loginTimeout, fmt.Errorf("the login was not finished within %v", loginTimeout))
	defer cancel()
	if err := s.authorize(ctx, visit); err != nil {
		return cmp.Or(context.Cause(ctx), fmt.Errorf("the login to %s failed: %s", s.key, s.explain(err)))
	}
	return set.Restart(ctx, name)
}

// Logout forgets the stored login for a server.
func (set *Servers) Logout(name string) error {
	s, err := set.remote(name)
	if err != nil {
		return err
	}
	return os.RemoveAll(s.login().path)
}

func (set *Servers) remote(name string) (*server, error) {
	s, err := set.named(name)
	switch {
	case err != nil:
		return nil, err
	case s.fault == nil && s.entry.transport() == Stdio:
		return nil, fmt.Errorf("%s is a program on this machine, and has no login: give it its keys in env", s.key)
	default:
		return s, s.fault
	}
}

func (s *server) authorize(ctx context.Context, visit func(string, func(string))) error {
	old, err := s.login().read()
	if err != nil {
		return err
	}
	back, err := listenForCallback(ctx, s.entry.OAuth.CallbackPort)
	if err != nil {
		return err
	}
	defer back.listener.Close()
	defer back.server.Close()
	transport, resource := s.set.newTransport(), ""
	transport.DisableKeepAlives = true

	c := s.entry.OAuth.registration(back.address)
	c.Client = &http.Client{Transport: transport, Timeout: s.set.startTimeout}
	c.ScopeFilter = func(wanted []string) []string {
		if pinned := strings.Fields(s.entry.OAuth.Scopes); len(pinned) > 0 {
			return pinned
		}
		return slices.Compact(slices.Sorted(slices.Values(slices.Concat(old.Scopes, wanted)))) // so that asking for more loses none
	}
	c.AuthorizationCodeFetcher = func(ctx context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
		page, err := url.Parse(args.URL)
		if err != nil || !isWebAddress(args.URL) {
			return nil, errors.New("its login page is not a web address")
		}
		resource = page.Query().Get("resource")
		return back.await(ctx, page, visit)
	}
	c.NewTokenSource = func(_ context.Context, flow *oauth2.Config, token *oauth2.Token) (oauth2.TokenSource, error) {
		return oauth2.StaticTokenSource(token), s.login().update(func(file *loginFile) error {
			*file = loginFile{Challenge: file.Challenge, ClientID: flow.ClientID, ClientSecret: flow.ClientSecret, AuthStyle: flow.Endpoint.AuthStyle,
				TokenURL: flow.Endpoint.TokenURL, Resource: resource, Scopes: flow.Scopes, Token: *token}
			return nil
		})
	}
	handler, err := auth.NewAuthorizationCodeHandler(c)
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, s.entry.URL, nil)
	if err != nil {
		return err
	}
	return handler.Authorize(ctx, req, &http.Response{StatusCode: http.StatusUnauthorized, Header: http.Header{"Www-Authenticate": old.Challenge}, Body: http.NoBody})
}

// registration says how rein names itself to the authorization server.
func (o OAuth) registration(redirect string) *auth.AuthorizationCodeHandlerConfig {
	c := &auth.AuthorizationCodeHandlerConfig{RedirectURL: redirect, RequestRefreshToken: true, AcceptUnadvertisedIss: true}
	c.DynamicClientRegistrationConfig = &auth.DynamicClientRegistrationConfig{Metadata: &oauthex.ClientRegistrationMetadata{
		ClientName: "rein", RedirectURIs: []string{redirect}, TokenEndpointAuthMethod: "none",
		GrantTypes: []string{"authorization_code", "refresh_token"}, ResponseTypes: []string{"code"},
	}}
	if o.ClientMetadataURL != "" {
		c.ClientIDMetadataDocumentConfig = &auth.ClientIDMetadataDocumentConfig{URL: o.ClientMetadataURL}
	}
	if o.ClientID != "" {
		c.PreregisteredClient = &oauthex.ClientCredentials{ClientID: o.ClientID}
		if o.ClientSecret != "" {
			c.PreregisteredClient.ClientSecretAuth = &oauthex.ClientSecretAuth{ClientSecret: o.ClientSecret}
		}
	}
	return c
}

// callback is where the browser comes back to.
type callback struct {
	address  string
	listener net.Listener
	server   *http.Server
}

func listenForCallback(ctx context.Context, port int) (*callback, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", fmt.Sprint("127.0.0.1:", port))
	if err != nil {
		return nil, err
	}
	c := &callback{address: "http://" + listener.Addr().String() + "/callback", listener: listener, server: &http.Server{ReadHeaderTimeout: time.Minute}}
	if port != 0 { // the form that people have registered for Claude Code
		c.address = fmt.Sprintf("http://localhost:%d/callback", port)
	}
	return c, nil
}

// await returns the first answer that belongs to the visit to page.
func (c *callback) await(ctx context.Context, page *url.URL, visit func(string, func(string))) (*auth.AuthorizationResult, error) {
	answers := make(chan url.Values, 1)
	take := func(address string) bool {
		u, err := url.Parse(address)
		if err != nil || u.Query().Get("state") != page.Query().Get("state") {
			return false
		}
		select {
		case answers <- u.Query():
		default:
		}
		return true
	}
	c.server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !take(r.URL.String()) {
			http.NotFound(w, r)
			return
		}
		fmt.Fprintln(w, "rein has the answer. You can close this page.")
	})
	go func() { _ = c.server.Serve(c.listener) }() // until it is closed
	visit(page.String(), func(address string) { take(address) })
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case answer := <-answers:
		if answer.Has("error") {
			return nil, fmt.Errorf("it was refused: %s %s", answer.Get("error"), answer.Get("error_description"))
		}
		return &auth.AuthorizationResult{Code: answer.Get("code"), State: answer.Get("state"), Iss: answer.Get("iss")}, nil
	}
}
