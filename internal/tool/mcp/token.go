package mcp

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"rein/internal/config"
	"rein/internal/jsonx"
	"rein/internal/textfile"
)

// login is the stored OAuth login for one address. It is read for each request,
// so that all reins share it, and see at once when it changes.
type login struct {
	set  *Servers
	path string
}

// loginFile is the stored form of a login.
type loginFile struct {
	Version int `json:"version"`
	// Challenge is the WWW-Authenticate with which the server last asked for a login.
	Challenge    []string         `json:"challenge,omitempty"`
	ClientID     string           `json:"client_id,omitempty"`
	ClientSecret string           `json:"client_secret,omitempty"`
	AuthStyle    oauth2.AuthStyle `json:"auth_style,omitempty"`
	TokenURL     string           `json:"token_url,omitempty"`
	Resource     string           `json:"resource,omitempty"`
	Scopes       []string         `json:"scopes,omitempty"`
	Token        oauth2.Token     `json:"token,omitzero"`
}

func (s *server) login() login {
	name := fmt.Sprintf("%.16x.json", sha256.Sum256([]byte(s.entry.URL)))
	return login{s.set, filepath.Join(s.set.cfg.StateDir, "mcp", "logins", name)}
}

func (l login) read() (file loginFile, err error) {
	text, err := os.ReadFile(l.path)
	if textfile.Missing(err) {
		return file, nil
	}
	if err == nil {
		err = json.Unmarshal(text, &file)
	}
	if err != nil {
		return file, refusedError{fmt.Errorf("%s cannot be read (%w): delete it, then log in again", l.path, err)}
	}
	return file, nil
}

// update changes the file, with other reins kept out meanwhile.
func (l login) update(change func(*loginFile) error) error {
	lock, err := lockFile(l.path)
	if err != nil {
		return err
	}
	defer lock.Close()
	file, err := l.read()
	if err != nil {
		return err
	}
	if err := change(&file); err != nil {
		return err
	}
	file.Version = 1
	return config.WritePrivate(l.path, jsonx.Line(file))
}

func (l login) noteChallenge(challenge []string) error {
	return l.update(func(file *loginFile) error { file.Challenge = challenge; return nil })
}

// token returns the access token, or "". It is renewed first if it has run out,
// or is the one that the server has refused.
func (l login) token(ctx context.Context, refused string) (string, error) {
	spent := func(t *oauth2.Token) bool { return t.RefreshToken != "" && (!t.Valid() || t.AccessToken == refused) }
	file, err := l.read()
	if err != nil || !spent(&file.Token) {
		return file.Token.AccessToken, err
	}
	err = l.update(func(now *loginFile) (err error) {
		if spent(&now.Token) { // still: a refresh token may be good for one use only
			err = l.renew(ctx, now)
		}
		file = *now
		return err
	})
	return file.Token.AccessToken, err
}

// renew is not interrupted, since the new refresh token would be lost.
func (l login) renew(ctx context.Context, file *loginFile) error {
	transport := l.set.newTransport()
	defer transport.CloseIdleConnections()
	client := &http.Client{Transport: transport, Timeout: 15 * time.Second,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	// Only this flow of the library's takes parameters, and the protocol wants the resource named.
	flow := clientcredentials.Config{ClientID: file.ClientID, ClientSecret: file.ClientSecret, TokenURL: file.TokenURL, AuthStyle: file.AuthStyle,
		EndpointParams: url.Values{"grant_type": {"refresh_token"}, "refresh_token": {file.Token.RefreshToken}, "resource": {file.Resource}}}
	token, err := flow.Token(context.WithValue(context.WithoutCancel(ctx), oauth2.HTTPClient, client))
	switch refusal, ok := errors.AsType[*oauth2.RetrieveError](err); {
	case ok && (refusal.ErrorCode == "invalid_grant" || refusal.ErrorCode == "invalid_client"):
		file.Token = oauth2.Token{}
	case err != nil:
		return refusedError{fmt.Errorf("its login could not be renewed (try again, or log in afresh): %w", err)}
	default:
		file.Token = *token
	}
	return nil
}
