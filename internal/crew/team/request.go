package team

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// kind is the type of a message.
type kind string

const (
	planRequest     kind = "plan_request"
	shutdownRequest kind = "shutdown_request"
	response        kind = "response"
)

// The states of a request.
const (
	pending  = "pending"
	approved = "approved"
	refused  = "refused"
	expired  = "expired"
)

// request is a question to which only one agent's answer counts, once, and in time.
type request struct {
	ID       string    `json:"id"`
	Kind     kind      `json:"kind"`
	From     string    `json:"from"`
	To       string    `json:"to"`
	Deadline time.Time `json:"deadline"`
	State    string    `json:"state"`

	timer    *time.Timer
	reminded bool
}

// The methods in this file are called under the team's lock.

// ask opens a request. It returns what to tell its sender, and its reader.
func (t *Team) ask(from string, to []string, in message) (done, text string, err error) {
	switch {
	case len(to) != 1:
		return "", "", errors.New("a request goes to one member at a time")
	case in.Type == planRequest && (to[0] != LeadName || !t.member(from).NeedsPlan):
		return "", "", errors.New("a plan_request goes to the lead, from a teammate that is read-only until its plan is approved")
	case in.Type == shutdownRequest && from != LeadName:
		return "", "", errors.New("only the lead may ask for a shutdown")
	}
	if i := slices.IndexFunc(t.Requests, func(r *request) bool { return r.State == pending && r.From == from && r.To == to[0] }); i >= 0 {
		return "", "", fmt.Errorf("request %s is still open. End your turn, and its answer will wake you", t.Requests[i].ID)
	}
	r := &request{
		ID: "r" + strconv.Itoa(len(t.Requests)+1), Kind: in.Type, From: from, To: to[0], State: pending,
		Deadline: time.Now().Add(time.Duration(t.RequestSeconds * float64(time.Second))),
	}
	t.Requests = append(t.Requests, r)
	t.watch(r)
	return "Request " + r.ID + " is sent. End your turn, and its answer will wake you.", r.String() + "\n\n" + in.Message, nil
}

// String says what is asked, and how to answer.
func (r *request) String() string {
	asks := "asks you to approve its plan, and is read-only until you do"
	if r.Kind == shutdownRequest {
		asks = "asks you to shut down and hand back your tasks. You may refuse, with a reason"
	}
	return fmt.Sprintf(`Request %[1]s: %[2]s %[3]s. Answer with SendMessage {"to": %[2]q, "type": "response", "request_id": %[1]q, "approve": true or false, "message": "why"}.`,
		r.ID, r.From, asks)
}

// answer settles a request. It returns what to tell its sender, and its reader.
func (t *Team) answer(from string, to []string, in message) (done, text string, err error) {
	i := slices.IndexFunc(t.Requests, func(r *request) bool { return r.ID == strings.TrimSpace(in.Request) })
	if i < 0 {
		return "", "", fmt.Errorf("there is no request %q", in.Request)
	}
	r := t.Requests[i]
	switch t.expire(r); {
	case r.To != from || !slices.Equal(to, []string{r.From}):
		return "", "", fmt.Errorf("request %s is for %s to answer, to %s", r.ID, r.To, r.From)
	case r.State != pending:
		return "", "", fmt.Errorf("request %s is no longer open: it is %s", r.ID, r.State)
	case in.Approve == nil:
		return "", "", errors.New("a response needs approve: true or false")
	case !*in.Approve && strings.TrimSpace(in.Message) == "":
		return "", "", errors.New("a refusal needs its reason as the message")
	}
	r.unwatch()
	effect := ""
	switch r.State = approved; {
	case !*in.Approve && r.Kind == planRequest:
		r.State, effect = refused, " You stay read-only: send a better plan."
	case !*in.Approve:
		r.State = refused
	case r.Kind == planRequest:
		t.member(r.From).NeedsPlan, effect = false, " You may now make changes."
	default:
		t.member(from).Leaving = true
	}
	done = fmt.Sprintf("Request %s is %s.", r.ID, r.State)
	return done, strings.TrimSpace(done + effect + "\n\n" + in.Message), nil
}

// watch has a pending request expire at its deadline.
func (t *Team) watch(r *request) {
	if r.unwatch(); r.State != pending || t.turns == nil {
		return
	}
	r.timer = time.AfterFunc(time.Until(r.Deadline), func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.turns != nil {
			t.expire(r)
		}
	})
}

func (r *request) unwatch() {
	if r.timer != nil {
		r.timer.Stop()
	}
}

// expire ends a request that is past its deadline, and tells its sender.
func (t *Team) expire(r *request) {
	if r.State != pending || time.Now().Before(r.Deadline) {
		return
	}
	r.State = expired
	t.note(&letter{To: r.From, Wakes: true, Text: fmt.Sprintf("Request %s has expired with no answer from %s, which counts as a no. You may ask again.", r.ID, r.To)})
	t.dispatch()
}

// unanswered returns a request that the agent should answer before it goes
// idle, once for each, or "".
func (t *Team) unanswered(name string) string {
	for _, r := range t.Requests {
		if r.State == pending && r.To == name && !r.reminded {
			r.reminded = true
			return "You have not answered this. " + r.String()
		}
	}
	return ""
}

// awaits reports whether the agent waits for the answer to a request.
func (t *Team) awaits(name string) bool {
	return slices.ContainsFunc(t.Requests, func(r *request) bool { return r.State == pending && r.From == name })
}
