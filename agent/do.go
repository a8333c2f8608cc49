package agent

import (
	"context"
	"iter"
	"sync"
)

// Do sends the prompt, runs the agent, and yields what happens. The agent waits
// while the loop's body runs. A [Question] that the body leaves unanswered is
// unattended, and leaving the loop interrupts the run.
//
// It takes the place of any listener until the last event, which holds the
// [Outcome]. The run is over by then, so that body may close the agent or run it again.
func (a *Agent) Do(ctx context.Context, prompt string) iter.Seq[Event] {
	return func(yield func(Event) bool) {
		ctx, cancel := context.WithCancel(ctx)
		events, handled, left, ended := make(chan Event), make(chan struct{}), make(chan struct{}), make(chan struct{})
		before := a.events.listen(func(e Event) {
			select {
			case events <- e:
				<-handled
			case <-left:
			}
		})
		finish := sync.OnceFunc(func() {
			cancel()
			close(left)
			close(handled)
			<-ended
			a.events.listen(before)
		})
		defer finish()
		a.Send(Prompt(prompt))
		go func() {
			defer close(ended)
			a.Emit(a.Run(ctx))
		}()
		for e := range events {
			if _, last := e.What.(Outcome); last {
				finish()
				yield(e)
				return
			}
			if !yield(e) {
				return
			}
			if q, ok := e.What.(Question); ok {
				_ = a.Answer(q.ID, Answer{Unattended: true}) // unless it has been answered
			}
			handled <- struct{}{}
		}
	}
}
