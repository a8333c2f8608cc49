package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"rein/internal/crew/board"
)

// person is the user at the command line.
var person board.Actor

func tasksCommand() *cobra.Command {
	cmd := listTasksCommand("tasks", "Show the project's tasks as a tree, and add, edit or close them")
	show := &cobra.Command{
		Use: "show ID...", Short: "Show tasks in full", Args: cobra.MinimumNArgs(1),
		RunE: eachTask(func(a action, b *board.Board, id int) (string, error) {
			t, err := b.Get(a.Context(), person, id)
			return t.Details(), err
		}),
	}
	cmd.AddCommand(listTasksCommand("list", "Show the tasks as a tree"), show, addTaskCommand(), editTaskCommand(), closeTaskCommand())
	return cmd
}

func listTasksCommand(use, short string) *cobra.Command {
	var all, asJSON bool
	cmd := &cobra.Command{
		Use: use, Short: short, Args: cobra.NoArgs,
		RunE: withBoard(func(a action, b *board.Board, _ []string) error {
			tasks, err := b.List(a.Context(), person)
			if err == nil {
				printTasks(a, tasks, all, asJSON)
			}
			return err
		}),
	}
	cmd.Flags().BoolVar(&all, "all", false, "also show the older completed tasks")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object for each task")
	return cmd
}

func printTasks(a action, tasks []board.Task, all, asJSON bool) {
	if asJSON {
		for _, t := range tasks {
			a.printJSON(t)
		}
		return
	}
	shown := tasks
	if !all {
		shown = board.Current(tasks)
	}
	for _, node := range board.Tree(shown) {
		a.say("%s%s", node.Branches, node.String())
	}
	if len(tasks) == 0 {
		a.PrintErrln(`No tasks here yet. rein tasks add "..." makes one.`)
	} else if len(shown) < len(tasks) {
		a.PrintErrf("And %d older completed ones; --all shows them.\n", len(tasks)-len(shown))
	}
}

func addTaskCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "add SUBJECT", Short: "Add a task", Args: cobra.ExactArgs(1)}
	change := taskFlags(cmd)
	cmd.RunE = withBoard(func(a action, b *board.Board, args []string) error {
		c, err := change()
		if err != nil {
			return err
		}
		c.Subject = &args[0]
		t, err := b.Create(a.Context(), person, c)
		if err == nil {
			a.say("%s", t.String())
		}
		return err
	})
	return cmd
}

func editTaskCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "edit ID...", Short: "Change tasks", Args: cobra.MinimumNArgs(1)}
	cmd.Flags().String("subject", "", "a short `title`")
	cmd.Flags().String("status", "", "the new `status`: pending, in_progress, completed, failed or deleted")
	cmd.Flags().StringSlice("not-after", nil, "the `ids` of tasks that it no longer waits for")
	change := taskFlags(cmd)
	cmd.RunE = eachTask(func(a action, b *board.Board, id int) (string, error) {
		c, err := change()
		if err != nil {
			return "", err
		}
		if cmd.Flags().NFlag() == 0 {
			return "", usageError{errors.New("say what to change: rein tasks edit --help lists the flags")}
		}
		t, err := b.Update(a.Context(), person, id, c)
		return t.String(), err
	})
	return cmd
}

func closeTaskCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "close ID...", Short: "Mark tasks as completed, without running their checks", Args: cobra.MinimumNArgs(1)}
	failed := cmd.Flags().Bool("failed", false, "mark them as failed instead")
	cmd.Flags().String("result", "", "`text` that says what came of them")
	cmd.RunE = eachTask(func(a action, b *board.Board, id int) (string, error) {
		c := board.Change{Status: board.Completed, Result: givenFlag(cmd, "result")}
		if *failed {
			c.Status = board.Failed
		}
		t, err := b.Update(a.Context(), person, id, c)
		return t.String(), err
	})
	return cmd
}

// taskFlags adds the flags that add and edit share. change reads them, and edit's own.
func taskFlags(cmd *cobra.Command) (change func() (board.Change, error)) {
	flags := cmd.Flags()
	flags.StringP("description", "d", "", "`text` that says all that is needed to do it")
	flags.String("check", "", "a `command` that must pass before an agent may complete it")
	flags.String("owner", "", "the `name` of who should do it; "+board.AnyTeammate+" offers it to any teammate")
	after := flags.StringSlice("after", nil, "the `ids` of tasks that it waits for")
	return func() (c board.Change, err error) {
		c = board.Change{
			Subject: givenFlag(cmd, "subject"), Description: givenFlag(cmd, "description"), Check: givenFlag(cmd, "check"), Owner: givenFlag(cmd, "owner"),
		}
		if status := givenFlag(cmd, "status"); status != nil {
			c.Status = board.Status(*status)
			if !slices.Contains([]board.Status{board.Pending, board.InProgress, board.Completed, board.Failed, board.Deleted}, c.Status) {
				return c, usageError{fmt.Errorf("--status is %q: it must be pending, in_progress, completed, failed or deleted", *status)}
			}
		}
		notAfter, _ := flags.GetStringSlice("not-after") // add has none
		if c.AddBlockedBy, err = board.ParseIDs(*after...); err == nil {
			c.RemoveBlockedBy, err = board.ParseIDs(notAfter...)
		}
		return c, err
	}
}

// givenFlag returns a flag's value, or nil if the user left it out.
func givenFlag(cmd *cobra.Command, name string) *string {
	if !cmd.Flags().Changed(name) {
		return nil
	}
	return new(cmd.Flag(name).Value.String())
}

// eachTask runs do for each id among the arguments, and prints what it returns.
func eachTask(do func(action, *board.Board, int) (string, error)) func(*cobra.Command, []string) error {
	return withBoard(func(a action, b *board.Board, args []string) error {
		ids, err := board.ParseIDs(args...)
		if err != nil {
			return usageError{err}
		}
		for _, id := range ids {
			text, err := do(a, b, id)
			if err != nil {
				return err
			}
			a.say("%s", text)
		}
		return nil
	})
}

func withBoard(run func(action, *board.Board, []string) error) func(*cobra.Command, []string) error {
	return act(func(a action, args []string) error {
		b := board.New(a.cfg.ProjectState)
		return errors.Join(run(a, b, args), b.Close())
	})
}
