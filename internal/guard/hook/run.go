package hook

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"rein/agent"
	"rein/internal/clip"
	"rein/internal/workspace"
)

const (
	defaultTimeout = 10 * time.Minute
	// endTimeout is the default for SessionEnd, which holds up the exit.
	endTimeout = 5 * time.Second
	maxOutput  = 1 << 20 // bytes, of each of a hook's streams
)

// reply is what one hook answered, in Claude Code's form.
type reply struct {
	Continue                  *bool
	StopReason, SystemMessage string
	Decision, Reason          string
	HookSpecificOutput        struct {
		AdditionalContext                            string
		PermissionDecision, PermissionDecisionReason string
		UpdatedInput, UpdatedToolOutput              json.RawMessage
		UpdatedMCPToolOutput                         json.RawMessage
		Decision                                     struct {
			Behavior, Message string
			UpdatedInput      json.RawMessage
			Interrupt         bool
		}
	}
}

func blocked(reason string) reply { return reply{Decision: "block", Reason: reason} }

// run runs one hook. An error means that it failed to give an answer.
func (h *Hooks) run(ctx context.Context, e event, hook *handler, input []byte) (reply, error) {
	timeout := defaultTimeout
	if e == sessionEnd {
		timeout = endTimeout
	}
	timeout = cmp.Or(time.Duration(min(hook.Timeout, 86_400)*float64(time.Second)), timeout)
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	send := h.runCommand
	if hook.Type == "http" {
		send = h.post
	} else if hook.call != nil {
		send = callBack
	}
	output, err := send(ctx, hook, input)
	if r, ok := answerDespite(e, err, output); ok {
		return r, nil
	}
	switch {
	case err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded):
		return reply{}, fmt.Errorf("timed out after %v", timeout)
	case err != nil:
		return reply{}, err
	case len(output) > maxOutput:
		return reply{}, fmt.Errorf("printed more than %d MiB", maxOutput>>20)
	}
	return parseReply(e, output)
}

func parseReply(e event, output []byte) (r reply, err error) {
	output = bytes.TrimSpace(bytes.TrimPrefix(output, []byte("\uFEFF")))
	if !bytes.HasPrefix(output, []byte("{")) {
		if e == sessionStart || e == userPromptSubmit {
			r.HookSpecificOutput.AdditionalContext = string(output)
		}
		return r, nil
	}
	if err := json.Unmarshal(output, &r); err != nil {
		return reply{}, fmt.Errorf("printed JSON that cannot be read: %w", err)
	}
	specific := &r.HookSpecificOutput
	for _, word := range []*string{&r.Decision, &specific.PermissionDecision, &specific.Decision.Behavior} {
		*word = strings.ToLower(*word)
		if !slices.Contains([]string{"", "approve", "block", "allow", "deny", "ask", "defer"}, *word) {
			return reply{}, fmt.Errorf("gave the unknown decision %q", *word)
		}
	}
	return r, nil
}

// exitTwo is a command's way to block: its standard error.
type exitTwo string

func (e exitTwo) Error() string { return string(e) }

// answerDespite returns the answer of a hook that ended with err. Status 2
// blocks, and with any status, what the hook printed still counts if it forbids.
func answerDespite(e event, err error, output []byte) (r reply, ok bool) {
	if err == nil {
		return r, false
	}
	var v verdict
	printed, _ := parseReply("", output) // plain text, and what cannot be read, forbid nothing
	v.add(e, printed)
	veto, isVeto := errors.AsType[exitTwo](err)
	if isVeto {
		printed.Decision, printed.Reason = "block", cmp.Or(printed.Reason, string(veto))
	}
	return printed, isVeto || v.blocks() || v.advice.Verdict == agent.Ask || v.stop != nil
}

func (h *Hooks) runCommand(ctx context.Context, hook *handler, input []byte) ([]byte, error) {
	root, dir := h.place(hook)
	args := []string{"bash", "-c", "--", hook.Command}
	switch {
	case hook.Args != nil:
		args = append([]string{hook.Command}, hook.Args...)
		for i := range args {
			args[i] = strings.ReplaceAll(args[i], "${CLAUDE_PROJECT_DIR}", root)
		}
		if strings.Contains(args[0], "/") && !filepath.IsAbs(args[0]) {
			args[0] = filepath.Join(dir, args[0])
		}
	case hook.Shell == "powershell":
		args = []string{"pwsh", "-NoProfile", "-Command", hook.Command}
	}
	var stdout, stderr capped
	// Not the shell's directory: the model chooses that, and with it what ./check.sh would be.
	exit, err := h.ws.Run(ctx, workspace.Command{
		Args: args, Dir: dir, Env: []string{"CLAUDE_PROJECT_DIR=" + root},
		Stdin: input, Stdout: &stdout, Stderr: &stderr, Unconfined: !hook.confined,
	})
	said := strings.TrimSpace(string(stderr))
	switch {
	case err != nil:
		return nil, err
	case exit.Code == 2:
		return stdout, exitTwo(said)
	case exit.Code != 0:
		return stdout, fmt.Errorf("exit status %d: %s", exit.Code, clip.Line(said+" "+strings.Join(exit.Notes, " "), 400))
	}
	return stdout, nil
}

// capped keeps one byte more than maxOutput, and drops the rest.
type capped []byte

func (c *capped) Write(p []byte) (int, error) {
	*c = append(*c, p[:min(len(p), maxOutput+1-len(*c))]...)
	return len(p), nil
}

// client follows no redirects: the input goes where the user said, or nowhere.
var client = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

func (h *Hooks) post(ctx context.Context, hook *handler, input []byte) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, hook.URL, bytes.NewReader(input))
	if err != nil {
		return nil, errors.New("its url is not a web address")
	}
	req.Header.Set("Content-Type", "application/json")
	for name, value := range hook.Headers {
		req.Header.Set(name, os.Expand(value, func(variable string) string { return h.allowedVariable(hook, variable) }))
	}
	res, err := client.Do(req)
	if inner, ok := errors.AsType[*url.Error](err); ok {
		return nil, inner.Err // the outer one quotes the URL
	}
	if err != nil {
		return nil, err
	}
	defer res.Body.Close()
	if res.StatusCode/100 != 2 {
		return nil, fmt.Errorf("HTTP %s", res.Status)
	}
	return io.ReadAll(io.LimitReader(res.Body, maxOutput+1))
}

// allowedVariable reads the commands' environment, which lacks rein's own keys.
func (h *Hooks) allowedVariable(hook *handler, name string) string {
	if !slices.Contains(hook.AllowedEnvVars, name) {
		return ""
	}
	return h.ws.Getenv(name)
}
