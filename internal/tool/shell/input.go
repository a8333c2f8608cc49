package shell

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"rein/agent"
	"rein/internal/cmdline"
	"rein/internal/jsonx"
)

const (
	// maxInput bounds all that one command is sent, which is judged anew each time.
	maxInput = 256 << 10
	// inputPatience is how long a command may leave its pipe full.
	inputPatience = 5 * time.Second
)

// inlet is a command's standard input. One call at a time uses it.
type inlet struct {
	read, write *os.File // nil unless it began in the background
	sent        string
	closed      bool
}

// Feed returns a call that writes text to the command, closes its input if last
// is set, and has the result of then.
//
// Input can make a command do anything that it is able to: think of a shell.
// So to hooks and rules this is a call of Bash, with the same command and all
// of its input so far. It can do nothing that such a call could not, however
// the text is split.
func (p *Process) Feed(text string, last bool, then func(context.Context) agent.Result) (*agent.Call, error) {
	switch {
	case p.in.write == nil:
		return nil, errors.New("this command has no input, since it began in the foreground. Start it with run_in_background to have some")
	case p.in.closed:
		return nil, errors.New("this command's input has been closed")
	case len(p.in.sent)+len(text) > maxInput:
		return nil, fmt.Errorf("a command can be sent %d KiB in all. Put more than that in a file", maxInput>>10)
	}
	whole := input{Command: withInput(p.effects.Command, p.in.sent+text), Unconfined: p.effects.Unconfined}
	effects := func(in input) agent.Effects {
		return agent.Effects{Command: in.Command, Dir: p.effects.Dir, Unconfined: in.Unconfined, ReadOnly: cmdline.Parse(in.Command).ReadOnly()}
	}
	call := &agent.Call{Tool: agent.NewTool(toolName, "", effects, func(ctx context.Context, _ *agent.Call, judged input) (agent.Result, error) {
		if judged.Command != whole.Command || judged.Unconfined != whole.Unconfined {
			return agent.Errorf("Not sent: a hook changed the command, which is already running."), nil
		}
		if err := p.in.send(ctx, text, last); err != nil {
			return agent.Result{}, err
		}
		return then(ctx), nil
	})}
	return call, call.SetInput(jsonx.Encode(whole))
}

// withInput returns shell code that gives command this input. It is judged and
// never run. In a group, the judge takes any shell's input to be unknown.
func withInput(command, text string) string {
	if strings.ContainsAny(command, "\n;&|#(){}<\\") {
		command = "{ " + command + "\n}"
	}
	return command + " <<<'" + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "'", `'\''`) + "'"
}

func (in *inlet) send(ctx context.Context, text string, last bool) error {
	_ = in.write.SetWriteDeadline(time.Now().Add(inputPatience)) // Windows has none
	defer context.AfterFunc(ctx, func() { _ = in.write.SetWriteDeadline(time.Now()) })()
	n, err := in.write.WriteString(text)
	if in.sent += text[:n]; err != nil {
		return fmt.Errorf("the command is not reading its input: %d of the %d bytes were sent", n, len(text))
	}
	if in.closed = last; last {
		return in.write.Close()
	}
	return nil
}
