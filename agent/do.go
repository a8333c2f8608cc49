package agent

import (
	"context"
	"iter"
)

// Do sends the prompt, runs the agent, and yields what happens. The last event
// holds the [Outcome]. A [Question] that the loop's body leaves unanswered is
// unattended, and leaving the loop interrupts the run.
//
// It takes the place of any listener until it returns.
func (a *Agent) Do(ctx context.Context, prompt string) iter.Seq[Event] {
	return func(yield func(Event) bool) {
		ctx, cancel := context.WithCancel(ctx)
		events, left, ended := make(chan Event), make(chan struct{}), make(chan struct{})
		before := a.events.listen(func(e Event) {
			select {
			case events <- e:
			case <-left:
			}
		})
		defer func() {
			cancel()
			close(left)
			<-ended
			a.events.listen(before)
		}()
		a.Send(Prompt(prompt))
		go func() {
			defer close(ended)
			a.Emit(a.Run(ctx))
		}()
		for e := range events {
			if _, last := e.What.(Outcome); !yield(e) || last {
				return
			}
			if q, ok := e.What.(Question); ok {
				_ = a.Answer(q.ID, Answer{Unattended: true}) // unless it has been answered
			}
		}
	}
}
