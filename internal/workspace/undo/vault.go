package undo

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"rein/internal/config"
	"rein/internal/config/gitdir"
	"rein/internal/workspace"
	"rein/internal/workspace/undo/tree"
	"rein/llm"
	"rein/session"
)

// vault keeps what a repository loses while commands run in rein's worktrees.
// Many agents and the user commit to it at once, so it records no gain, and
// nothing that the sandbox keeps commands from. It writes to the store of the
// user's own checkout, which outlasts the worktrees.
type vault struct {
	cfg      *config.Config // of that checkout
	settings settings
	dir      string // the git folder
	// protected are the hooks and the configuration, which the sandbox puts back.
	protected []string
	users     atomic.Int32

	busy     chan struct{} // a lock that can be given up on; it guards all that follows
	recorder *recorder     // nil until the first command
	exposed  bool          // commands can write to more than the objects
	told     string        // the latest notice
}

// vaults has one for each repository, since a server has a worktree for each session.
var vaults sync.Map

// GuardRepository has all that ws starts watched for harm to the repository,
// which ws shares as the worktree of cfg. holdsRefs reports whether its sandbox
// keeps the refs read-only, and tell is for notices to the user.
func GuardRepository(cfg *config.Config, ws *workspace.Workspace, holdsRefs func(context.Context) bool, tell func(string)) error {
	cfg = cfg.Project()
	s, err := readSettings(cfg)
	repo, _ := gitdir.Open(cfg.Root)
	gitDir, _ := tree.SplitGit(filepath.Join(repo.Common, "HEAD")) // a bare repository is not told apart from files
	if err != nil || !s.Enabled || gitDir == "" || !slices.Contains(ws.Boundary.Repositories, repo.Common) {
		return err
	}
	v, _ := vaults.LoadOrStore(cfg.ProjectState, &vault{cfg: cfg, settings: s, dir: repo.Common, protected: ws.Boundary.Protected, busy: make(chan struct{}, 1)})
	g := &guarded{Starter: ws.Sandbox, vault: v.(*vault), holdsRefs: holdsRefs, tell: tell}
	g.vault.users.Add(1)
	g.leave, ws.Sandbox = sync.OnceValue(g.vault.leave), g
	return nil
}

// guarded is a worktree's sandbox, with the vault around each command.
type guarded struct {
	workspace.Starter
	vault     *vault
	holdsRefs func(context.Context) bool
	tell      func(string)
	leave     func() error
}

func (g *guarded) Start(ctx context.Context, l workspace.Launch) (workspace.Process, error) {
	if l.Unconfined { // the user's own doing, and perhaps a server that never ends
		return g.Starter.Start(ctx, l)
	}
	end, err := g.vault.begin(ctx, !g.holdsRefs(ctx), g.tell)
	if err != nil {
		return nil, err
	}
	p, err := g.Starter.Start(ctx, l)
	if err != nil {
		end()
		return nil, err
	}
	return guardedProcess{p, end}, nil
}

func (g *guarded) Close() error { return errors.Join(g.Starter.Close(), g.leave()) }

type guardedProcess struct {
	workspace.Process
	end func()
}

func (p guardedProcess) Wait() (workspace.Exit, error) {
	defer p.end()
	return p.Process.Wait()
}

func (v *vault) unlock() { <-v.busy }

// begin is called before a command, and end after it. Only ctx makes it fail.
func (v *vault) begin(ctx context.Context, exposed bool, tell func(string)) (end func(), _ error) {
	select {
	case v.busy <- struct{}{}:
		defer v.unlock()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if ctx.Err() != nil { // and so exposed may be wrong
		return nil, ctx.Err()
	}
	v.exposed = v.exposed || exposed
	r := v.open(ctx, tell)
	if r == nil {
		return func() {}, ctx.Err()
	}
	if v.look(tell); r.running == 0 {
		v.turn()
	}
	r.enter()
	return func() {
		v.busy <- struct{}{}
		defer v.unlock()
		if r == v.recorder {
			v.look(tell)
			r.exit()
		}
	}, nil
}

// open returns the recorder, or nil. A store that has failed is tried afresh.
func (v *vault) open(ctx context.Context, tell func(string)) *recorder {
	if r := v.recorder; r != nil && r.err != nil && r.running == 0 {
		_ = v.shut() // a fault that lasts shows again at once
	}
	if v.recorder != nil || v.users.Load() == 0 {
		return v.recorder
	}
	// The folders of the worktrees change with each git status, and hold no commit.
	r, err := newRecorder(ctx, v.cfg, v.settings, scope{[]string{v.dir}, filepath.Join(v.dir, "worktrees"), vaultPicture})
	if v.recorder = r; err == nil {
		v.turn()
		v.say(tell, listGaps("Undo does not cover", r.header.Gaps))
	} else if ctx.Err() == nil {
		v.sayFailure(tell, err)
	}
	return r
}

// turn makes later losses go to a new checkpoint.
func (v *vault) turn() {
	v.recorder.turnTo("", session.NewMessage(session.FromUser, llm.UserMessage(llm.Text("(commands in a worktree)"))))
}

// look records the losses since the last look. Also those between commands
// count, since a command may have left a process behind.
func (v *vault) look(tell func(string)) {
	r := v.recorder
	r.look(context.Background(), func(changes []tree.Change) {
		losses := slices.DeleteFunc(changes, func(c tree.Change) bool { return !v.isLoss(c) })
		if !slices.ContainsFunc(losses, func(c tree.Change) bool { return !routine(c) || c.After.Kind == tree.Absent }) {
			return
		}
		if r.record(r.header, losses); r.running > 0 && slices.ContainsFunc(losses, alarming) {
			v.say(tell, fmt.Sprintf("Commits or branches were deleted or moved while a command ran in a worktree. "+
				"If you did not do that, run this in %s: rein undo --git %s", v.cfg.Root, r.header.ID))
		}
		if slices.ContainsFunc(losses, func(c tree.Change) bool { return c.After.Kind != tree.Absent }) {
			v.turn() // that may have been the user's commit, which a later loss must go back to
		}
	})
	if r.err != nil {
		v.sayFailure(tell, r.err)
	}
}

func (v *vault) isLoss(c tree.Change) bool {
	name, gone := filepath.ToSlash(tree.Relative(v.dir, c.Path)), c.After.Kind == tree.Absent
	first, rest, _ := strings.Cut(name, "/")
	switch base := filepath.Base(name); {
	case c.Before.Kind != tree.File || workspace.WithinAny(v.protected, c.Path):
		return false
	case strings.HasPrefix(base, "tmp_") || strings.HasPrefix(base, ".tmp-") || strings.HasSuffix(base, "_HEAD"): // git's own scratch
		return false
	case strings.HasPrefix(name, "lfs/objects/") || strings.HasPrefix(name, "objects/pack/"):
		return true
	case first == "objects":
		id, ok := objectID(strings.Replace(rest, "/", "", 1))
		return ok && !isPacked(filepath.Join(v.dir, "objects"), id)
	case !v.exposed || !gitData(name) && first != "modules":
		return false
	default: // agents move their own branches all the time, and between commands a move is in the reflog
		return gone || v.recorder.running > 0 && !strings.Contains(name, reinsBranches)
	}
}

// alarming leaves out the losses that agents cause by committing, and rein by tidying.
func alarming(c tree.Change) bool {
	_, name := tree.SplitGit(c.Path)
	return !routine(c) && !strings.Contains(name, reinsBranches) && !strings.HasPrefix(name, "reftable/")
}

func (v *vault) say(tell func(string), notice string) {
	if notice != "" && notice != v.told {
		v.told = notice
		tell(notice)
	}
}

func (v *vault) sayFailure(tell func(string), err error) {
	v.say(tell, fmt.Sprintf("What commands in worktrees do to %s may not be undoable: %v.", v.dir, err))
}

// leave follows the end of all that a worktree has started.
func (v *vault) leave() error {
	v.busy <- struct{}{}
	defer v.unlock()
	if v.users.Add(-1) > 0 || v.recorder == nil {
		return nil
	}
	return v.shut()
}

func (v *vault) shut() error {
	r := v.recorder
	for v.look(func(string) {}); r.running > 0; {
		r.exit()
	}
	v.recorder = nil
	return r.close()
}
