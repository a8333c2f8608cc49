package eval

import "math"

// The trials of one task are not independent: most tasks are solved nearly
// always or nearly never. So the unit here is the task, with the share of its
// trials that were solved, and no number of trials makes up for too few tasks.

// z leaves 2.5% of a normal distribution above it.
const z = 1.959963984540054

// Estimate is a mean with its 95% confidence interval.
type Estimate struct {
	Value float64 `json:"value"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

// estimate is for the mean of values that lie between least and 1. It is the
// normal interval after adding pad observations at each end of that range, which
// keeps it honest where the values are few or all alike.
func estimate(values []float64, least, pad float64) Estimate {
	var sum, squares float64
	for _, v := range values {
		sum, squares = sum+v, squares+v*v
	}
	n := float64(len(values)) + 2*pad
	centre := (sum + pad*(least+1)) / n
	variance := (squares+pad*(least*least+1))/n - centre*centre
	half := z * math.Sqrt(variance/n)
	return Estimate{sum / float64(len(values)), max(least, centre-half), min(1, centre+half)}
}

// passRate takes each task's share. With one trial for each, it is the Agresti-Coull interval.
func passRate(shares []float64) Estimate { return estimate(shares, 0, z*z/2) }

// pairedDifference takes each task's difference in shares. With one trial for
// each, it is the Bonett-Price interval for paired proportions.
func pairedDifference(differences []float64) Estimate { return estimate(differences, -1, 1) }

// passAtK is the chance that k of a task's n trials, of which so many were
// solved, hold one that was: 1 - C(n-solved, k) / C(n, k).
func passAtK(n, solved, k int) float64 {
	none := 1.0
	for i := range k {
		none *= float64(max(0, n-solved-i)) / float64(n-i)
	}
	return 1 - none
}

// signTest is the exact two-sided chance of a split at least so uneven, if
// wins and losses are as likely. With one trial for each task, it is McNemar's test.
func signTest(wins, losses int) float64 {
	n := float64(wins + losses)
	tail, logTerm := 0.0, -n*math.Ln2
	for k := range min(wins, losses) + 1 {
		tail += math.Exp(logTerm)
		logTerm += math.Log((n - float64(k)) / float64(k+1))
	}
	return min(1, 2*tail)
}
