package agent

// Circling ends a run that repeats itself and gets nowhere. It is here because
// more than one mechanism can find that, each in its own way.
const Circling Reason = "circling"
