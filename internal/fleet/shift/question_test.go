package shift

import (
	"fmt"
	"testing"

	"rein/internal/fleet/job"
	"rein/llm/llmtest"
)

func TestApprovedCallsRunOnceEach(t *testing.T) {
	r := newRig(t)
	r.submit("asks", job.Spec{})
	amend := func(n int) llmtest.Call {
		return call("Bash", input{"command": fmt.Sprintf("echo %d >>a.txt; git commit -qa --amend --no-edit", n)})
	}
	waiting := r.run(job.Waiting, llmtest.Steps(use(call("Bash", input{"command": "echo 0 >>a.txt"}), amend(1), amend(2))))
	r.has(r.last().Report.Question.Detail, "echo 1")
	r.same(r.run(job.Waiting, llmtest.Steps()).Checkpoint, waiting.Checkpoint) // a retry is no answer

	yes := job.Answer{Keys: []string{"once"}}
	r.answer(waiting, yes)
	waiting = r.run(job.Waiting, llmtest.Steps())
	if r.has(r.last().Report.Question.Detail, "echo 2"); len(r.model.Requests()) > 0 {
		t.Error("an approval cost a request")
	}
	r.answer(waiting, yes)
	waiting = r.run(job.Waiting, llmtest.Steps(use(amend(2)))) // once means once

	r.answer(waiting, job.Answer{Denied: true, Text: "Enough."})
	r.run(job.Succeeded, llmtest.Steps(use(amend(2))))
	r.has(r.model.Requests()[0].Said, "The answer is no", "Enough.")
	r.has(r.result(1), "the user said no")
	r.same(r.inWork("cat a.txt"), "one\n0\n1\n2\n")
}

func TestUsedApprovalDoesNotOutlastTheNextQuestion(t *testing.T) {
	r := newRig(t)
	r.submit("twice", job.Spec{})
	first, second := call("Bash", input{"command": "git reset --hard"}), call("Bash", input{"command": "git commit --amend --no-edit"})
	yes := job.Answer{Keys: []string{"once"}}
	r.answer(r.run(job.Waiting, llmtest.Steps(use(first, second))), yes)
	r.answer(r.run(job.Waiting, llmtest.Steps()), yes)
	r.run(job.Waiting, llmtest.Steps(use(first)))
}

func TestOtherQuestions(t *testing.T) {
	t.Run("the model's own", func(t *testing.T) {
		r := newRig(t)
		r.submit("own", job.Spec{})
		ask := func(text string) input {
			return input{"question": text, "header": "h", "multiSelect": false, "options": []input{{"label": "A", "description": "a"}, {"label": "B", "description": "b"}}}
		}
		r.answer(r.run(job.Waiting, llmtest.Steps(use(call("AskUserQuestion", input{"questions": []input{ask("First?"), ask("Second?")}})))), job.Answer{Keys: []string{"B"}})
		r.answer(r.run(job.Waiting, llmtest.Steps()), job.Answer{Text: "neither"})
		r.run(job.Succeeded, llmtest.Steps())
		r.has(r.result(0), "First?", "B", "Second?", "neither")
	})
	reset := bash("git reset --hard")
	t.Run("a child's", func(t *testing.T) {
		r := newRig(t)
		r.submit("child", job.Spec{})
		delegate := use(call("Agent", input{"description": "tidy", "prompt": "Tidy up", "run_in_background": false}))
		r.answer(r.run(job.Waiting, llmtest.Steps(delegate, reset)), job.Answer{Keys: []string{"once"}})
		r.run(job.Succeeded, llmtest.Steps(delegate, reset))
		r.has(r.result(2), "HEAD is now at")
	})
	t.Run("unanswered", func(t *testing.T) {
		r := newRig(t)
		r.submit("late", job.Spec{})
		r.order.Reply.To = r.run(job.Waiting, llmtest.Steps(reset)).Checkpoint
		r.run(job.Succeeded, llmtest.Steps())
		r.has(r.model.Requests()[0].Said, "Nobody answered")
	})
	t.Run("unattended", func(t *testing.T) {
		r := newRig(t)
		r.submit("alone", job.Spec{Unattended: new(true)})
		if result := r.run(job.Succeeded, llmtest.Steps(reset)); result.Commit != "" {
			t.Errorf("got %+v", result)
		}
		r.has(r.result(1), "nobody is there")
	})
}
