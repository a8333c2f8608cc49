package board

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
)

// link makes the change's dependencies.
func (c Change) link(ctx context.Context, tx *sql.Tx, id int) error {
	for _, blocker := range c.RemoveBlockedBy {
		if _, err := tx.ExecContext(ctx, `DELETE FROM task_blocks WHERE task = ? AND blocker = ?`, id, blocker); err != nil {
			return err
		}
	}
	for _, blocker := range c.AddBlockedBy {
		if err := block(ctx, tx, id, blocker); err != nil {
			return err
		}
	}
	for _, task := range c.AddBlocks {
		if err := block(ctx, tx, task, id); err != nil {
			return err
		}
	}
	return nil
}

// block makes task wait for blocker, unless that would close a cycle.
func block(ctx context.Context, tx *sql.Tx, task, blocker int) error {
	for _, id := range []int{task, blocker} {
		var exists bool
		if err := tx.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM tasks WHERE id = ?)`, id).Scan(&exists); err != nil {
			return err
		} else if !exists {
			return fmt.Errorf("%w #%d", ErrNoTask, id)
		}
	}
	chain, err := waitChain(ctx, tx, blocker, task)
	if err != nil {
		return err
	}
	if chain != nil {
		return fmt.Errorf("that would make a cycle, in which each waits for the next: %s. Nothing was changed", numbers(append([]int{task}, chain...), " → "))
	}
	_, err = tx.ExecContext(ctx, `INSERT OR IGNORE INTO task_blocks VALUES (?, ?)`, task, blocker)
	return err
}

// waitChain returns the shortest chain of tasks from first to last in which each
// waits for the next, or nil. It searches from last, which is mostly a new task
// that nothing waits for.
func waitChain(ctx context.Context, tx *sql.Tx, first, last int) (chain []int, err error) {
	next := map[int]int{last: 0}
	for queue := []int{last}; len(queue) > 0; queue = queue[1:] {
		if queue[0] == first {
			for id := first; id != 0; id = next[id] {
				chain = append(chain, id)
			}
			return chain, nil
		}
		var waiting []int
		if err := tx.QueryRowContext(ctx, `SELECT json_group_array(task) FROM task_blocks WHERE blocker = ?`, queue[0]).Scan(column{&waiting}); err != nil {
			return nil, err
		}
		for _, id := range waiting {
			if _, seen := next[id]; !seen {
				next[id], queue = queue[0], append(queue, id)
			}
		}
	}
	return nil, nil
}

// Node is a task in a drawn tree.
type Node struct {
	Task
	// Branches are the lines to draw before it.
	Branches string
}

// maxDepth is where a tree stops indenting, so that a long chain stays readable.
const maxDepth = 10

// Tree orders tasks so that each stands once, under the last of those among
// them that it depends on.
func Tree(tasks []Task) (nodes []Node) {
	shown, under := map[int]bool{}, map[int][]Task{}
	for _, t := range tasks {
		shown[t.ID] = true
	}
	for _, t := range tasks {
		parent := 0
		for _, id := range t.BlockedBy {
			if shown[id] {
				parent = max(parent, id)
			}
		}
		under[parent] = append(under[parent], t)
	}
	var draw func(parent, depth int, indent string)
	draw = func(parent, depth int, indent string) {
		for i, t := range under[parent] {
			branch, below := "├─ ", "│  "
			if i == len(under[parent])-1 {
				branch, below = "└─ ", "   "
			}
			switch {
			case depth == 0:
				branch, below = "", ""
			case depth >= maxDepth:
				below = ""
			}
			nodes = append(nodes, Node{t, indent + branch})
			draw(t.ID, depth+1, indent+below)
		}
	}
	draw(0, 0, "")
	return nodes
}

// Current returns tasks without the completed ones, but for the last 20 of those.
func Current(tasks []Task) (current []Task) {
	completed := 20
	for _, t := range slices.Backward(tasks) {
		if t.Status == Completed {
			completed--
		}
		if t.Status != Completed || completed >= 0 {
			current = append(current, t)
		}
	}
	slices.Reverse(current)
	return current
}
