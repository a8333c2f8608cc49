package eval

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"rein/internal/proptest"
)

func near(a, b float64) bool { return math.Abs(a-b) < 1e-9 }

func TestOneTrialEachGivesTheTextbookIntervals(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		up, down, same := rapid.IntRange(0, 60).Draw(t, "up"), rapid.IntRange(0, 60).Draw(t, "down"), rapid.IntRange(1, 60).Draw(t, "same")
		ones, zeros := slices.Repeat([]float64{1}, up), make([]float64, same)

		n := float64(up+same) + z*z
		p := (float64(up) + z*z/2) / n
		half := z * math.Sqrt(p*(1-p)/n)
		if got := passRate(slices.Concat(ones, zeros)); !near(got.Low, max(0, p-half)) || !near(got.High, min(1, p+half)) {
			t.Errorf("Agresti-Coull: got %v, want %v ± %v", got, p, half)
		}

		n = float64(up + down + same + 2)
		a, b := float64(up+1)/n, float64(down+1)/n
		half = z * math.Sqrt((a+b-(a-b)*(a-b))/n)
		if got := pairedDifference(slices.Concat(ones, zeros, slices.Repeat([]float64{-1}, down))); !near(got.Low, max(-1, a-b-half)) || !near(got.High, min(1, a-b+half)) {
			t.Errorf("Bonett-Price: got %v, want %v ± %v", got, a-b, half)
		}
	})
}

// Tasks are drawn from a mix of easy and hard ones, as real ones are. An
// interval that took the trials for independent would be far too narrow.
func TestIntervalsCoverTheTruthWithCorrelatedTrials(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	share := func(chance float64, trials int) (solved float64) {
		for range trials {
			if random.Float64() < chance {
				solved++
			}
		}
		return solved / float64(trials)
	}
	const runs = 1000
	for _, tasks := range []int{5, 25, 100} {
		for _, trials := range []int{1, 10} {
			for _, easy := range []float64{0.1, 0.5, 0.9} {
				var rates, differences int
				for range runs {
					var shares, gains []float64
					for range tasks {
						first, second := 0.02, 0.3
						if random.Float64() < easy {
							first, second = 0.98, 0.9
						}
						a := share(first, trials)
						shares, gains = append(shares, a), append(gains, share(second, trials)-a)
					}
					if e, truth := passRate(shares), 0.02+0.96*easy; e.Low <= truth && truth <= e.High {
						rates++
					}
					if e, truth := pairedDifference(gains), 0.28-0.36*easy; e.Low <= truth && truth <= e.High {
						differences++
					}
				}
				if t.Logf("%d tasks, %d trials, %g easy: %d and %d of %d", tasks, trials, easy, rates, differences, runs); min(rates, differences) < runs*92/100 {
					t.Error("too few intervals hold the truth")
				}
			}
		}
	}
}

func TestPassAtKAndSignTestAgreeWithCounting(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(1, 10).Draw(t, "n")
		solved, k := rapid.IntRange(0, n).Draw(t, "solved"), rapid.IntRange(1, n).Draw(t, "k")
		var draws, hits, uneven float64
		for set := range uint(1) << n {
			size := bits.OnesCount(set)
			if min(size, n-size) <= min(solved, n-solved) {
				uneven++
			}
			if size == k {
				if draws++; set&(1<<solved-1) != 0 {
					hits++
				}
			}
		}
		if got := passAtK(n, solved, k); !near(got, hits/draws) {
			t.Errorf("pass@k is %v, not %v", got, hits/draws)
		}
		if got, want := signTest(solved, n-solved), uneven/math.Exp2(float64(n)); !near(got, want) {
			t.Errorf("p is %v, not %v", got, want)
		}
	})
	if none, even := signTest(0, 0), signTest(3000, 3000); none != 1 || even != 1 {
		t.Errorf("p is %v with no tasks, and %v with an even split", none, even)
	}
}

func TestTasksWeighTheSameAndPairOnlyWhereBothAreScored(t *testing.T) {
	p := Plan{Tasks: []*Task{{Name: "x"}, {Name: "y"}, {Name: "z"}}, Variants: make([]Variant, 2), Trials: 2}
	var trials []*Trial
	for i, status := range []Status{Solved, Solved, Failed, Broken, Solved, Failed /* the second: */, Solved, Failed, Solved, Solved, Broken, Unfinished} {
		trials = append(trials, &Trial{Task: p.Tasks[i%6/2].Name, Variant: i / 6, N: i%2 + 1, Status: status, USD: new(0.3)})
	}
	r := newReport(p, "", trials, 0)
	a, c := r.Variants[0], r.Variants[1].Versus
	if r.Counts != (Counts{Solved: 6, Total: 9, Broken: 2, Unfinished: 1}) || a.PassRate.Value != 0.5 || len(a.PassAtK) != 1 || !near(*a.USDPerSolved, 0.5) || a.Steps != nil {
		t.Errorf("%+v, %+v", r.Counts, a)
	}
	if c.Difference.Value != 0.25 || c.Better != 1 || c.Worse != 1 || c.Same != 0 {
		t.Errorf("%+v", c)
	}
}
