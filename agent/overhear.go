package agent

// Overhearer is told of a question before any front is, and returns what is to
// be told the answer. That is the zero Answer if the wait was cut short.
type Overhearer func(asker *Agent, q Question) (answered func(Answer))

// Overhear tells o of each question that any agent of this one's tree asks,
// whoever listens and whoever answers. It takes the place of an earlier one.
func (a *Agent) Overhear(o Overhearer) { a.events.overhearer.Store(&o) }

// overheard passes q on, and returns a function that passes on what *answer then is.
func (a *Agent) overheard(q Question, answer *Answer) (ended func()) {
	o := a.events.overhearer.Load()
	if o == nil {
		return func() {}
	}
	answered := (*o)(a, q)
	return func() { answered(*answer) }
}
