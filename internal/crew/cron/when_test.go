package cron

import (
	"fmt"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"pgregory.net/rapid"

	"rein/internal/proptest"
)

func utc(text string) time.Time {
	t, err := time.Parse("2006-01-02 15:04", text)
	if err != nil {
		panic(err)
	}
	return t
}

// In 2027, New York's clocks go from 02:00 to 03:00 on 14 March (07:00 UTC), and
// from 02:00 back to 01:00 on 7 November (06:00 UTC).
func TestTimes(t *testing.T) {
	const ny = "TZ=America/New_York "
	for _, c := range []struct{ cron, from, want string }{
		{"TZ=UTC 30 9 * * MON-Fri", "2027-01-01 10:00", "2027-01-04 09:30, 2027-01-05 09:30"},
		{"cron_tz=Asia/Tokyo\t@Daily\r\n", "2027-01-01 00:00", "2027-01-01 15:00, 2027-01-02 15:00"},
		{"TZ=UTC ３０　９，１０ ＊ ＊ ＊", "2027-01-01 00:00", "2027-01-01 09:30, 2027-01-01 10:30"},
		{"TZ=UTC 0 0 29 feb *", "2027-01-01 00:00", "2028-02-29 00:00, 2032-02-29 00:00"},
		{"TZ=UTC 0 0 13 * fri", "2027-01-02 00:00", "2027-01-08 00:00, 2027-01-13 00:00, 2027-01-15 00:00"},
		{"TZ=UTC 0 0 * * 7", "2027-01-01 00:00", "2027-01-03 00:00, 2027-01-10 00:00"},
		{"TZ=UTC 0 0 * * sat-sun", "2027-01-01 00:00", "2027-01-02 00:00, 2027-01-03 00:00, 2027-01-09 00:00"},
		{"TZ=UTC 0 0 * * 3-7/2", "2027-01-01 00:00", "2027-01-03 00:00, 2027-01-06 00:00, 2027-01-08 00:00"},
		{"TZ=UTC 0 0 * * 4-7/2", "2027-01-01 00:00", "2027-01-02 00:00, 2027-01-07 00:00"},
		{"@every 1h30m", "2027-03-14 05:00", "2027-03-14 06:30, 2027-03-14 08:00"},
		{"@in 20m", "2027-01-01 00:00", "2027-01-01 00:20"},
		{ny + "@at 15:30", "2027-01-01 21:00", "2027-01-02 20:30"},
		{ny + "@at 2031-07-01 09:00", "2027-01-01 00:00", "2031-07-01 13:00"},
		{"@at 2027-02-01T10:00:00+02:00", "2027-01-01 00:00", "2027-02-01 08:00"},

		{ny + "30 2 * * *", "2027-03-13 12:00", "2027-03-14 07:00, 2027-03-15 06:30"},
		{ny + "0,30 2,3 * * *", "2027-03-13 12:00", "2027-03-14 07:00, 2027-03-14 07:30, 2027-03-15 06:00"},
		{ny + "30 1 * * *", "2027-11-06 12:00", "2027-11-07 05:30, 2027-11-08 06:30"},
		{ny + "30 1 * * *", "2027-11-07 06:10", "2027-11-08 06:30"},
		{ny + "30 * * * *", "2027-03-14 06:00", "2027-03-14 06:30, 2027-03-14 07:30"},
		{ny + "30 * * * *", "2027-11-07 05:00", "2027-11-07 05:30, 2027-11-07 06:30, 2027-11-07 07:30"},
		{ny + "@at 2027-03-14 02:30", "2027-01-01 00:00", "2027-03-14 07:00"},
		{ny + "@at 2027-11-07 01:30", "2027-01-01 00:00", "2027-11-07 05:30"},
		{ny + "0 12 1 1 *", "2040-12-30 00:00", "2041-01-01 17:00"},
	} {
		w, err := parse(c.cron, utc(c.from))
		if err != nil {
			t.Errorf("%q: %v", c.cron, err)
			continue
		}
		at, got := utc(c.from), []string{}
		for range strings.SplitSeq(c.want, ",") {
			if w.next != nil {
				at = w.next(at)
			} else {
				at = w.only
			}
			got = append(got, at.UTC().Format("2006-01-02 15:04"))
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%q from %s: %v, want %s", c.cron, c.from, got, c.want)
		}
	}
}

func TestBadJobsAreExplained(t *testing.T) {
	for expression, want := range map[string]string{
		"": "five fields", "* * * *": "five fields", "0 * * * * *": "five fields", "TZ=UTC": "five fields",
		"61 * * * *": "above maximum (59)", "* * * * 8": "above maximum", ", * * * *": "empty", "*/0 * * * *": "positive",
		"0 0 30 feb *": "no date matches", "TZ=Mars/Olympus @daily": "not a time zone", "TZ= @daily": "not a time zone",
		"@every 5s": "shortest interval", "@every 2d": "48h", "@in -1h": "not a length", "@reboot": "unrecognized",
		"@at 2001-01-01 10:00": "in the past", "@at noon": "15:30", "@at 2099-02-30 10:00": "15:30",
		strings.Repeat("1,", 300) + "1 * * * *": "longer than",
	} {
		if _, err := NewJob(expression, "x", false); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want %q", expression, err, want)
		}
	}
	for prompt, want := range map[string]string{"\n": "empty", strings.Repeat("x", maxPrompt+1): "in a file"} {
		if _, err := NewJob("@daily", prompt, false); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v, want %q", err, want)
		}
	}
}

// The oracle watches a clock minute by minute, as a cron daemon does. The zones
// jump by an hour, by half an hour, at midnight, and over a whole day.
func TestCalendarAgreesWithWatchingTheClock(t *testing.T) {
	zones := []string{"America/New_York", "Europe/Dublin", "Australia/Lord_Howe", "America/Sao_Paulo", "America/Havana", "Pacific/Apia", "Antarctica/Troll"}
	proptest.Check(t, func(t *rapid.T) {
		zone, _ := time.LoadLocation(rapid.SampledFrom(zones).Draw(t, "zone"))
		_, change := time.Date(rapid.IntRange(2011, 2016).Draw(t, "year"), time.Month(rapid.IntRange(1, 12).Draw(t, "month")), 1, 0, 0, 0, 0, zone).ZoneBounds()
		minute, hour := rapid.IntRange(0, 3).Draw(t, "quarter")*15, rapid.SampledFrom([]int{-1, 0, 1, 2, 3, 23}).Draw(t, "hour")
		c, err := parseCalendar(strings.Replace(fmt.Sprintf("%d %d * * *", minute, hour), "-1", "*", 1), zone)
		if err != nil {
			t.Fatal(err)
		}
		reading := func(at time.Time) time.Time { return utc(at.In(zone).Format("2006-01-02 15:04")) }
		from := change.Add(-30 * time.Hour)
		latest, due := reading(from), c.next(from)
		for now := from.Add(15 * time.Minute); now.Before(change.Add(30 * time.Hour)); now = now.Add(15 * time.Minute) {
			fires := hour < 0 && reading(now).Minute() == minute
			for latest.Before(reading(now)) {
				latest = latest.Add(15 * time.Minute)
				fires = fires || latest.Hour() == hour && latest.Minute() == minute
			}
			if fires != now.Equal(due) || !fires && !c.next(now).Equal(due) {
				t.Fatalf("at %v it fires: %v, but is due at %v, then %v", now.In(zone), fires, due.In(zone), c.next(now).In(zone))
			}
			due = c.next(now)
		}
	})
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"TZ=Asia/Tokyo */5 1-3 * jan mon-7/2", "@every 1h", "@at 2040-02-29 10:00", "@in 3s", "TZ=", "@weekly"} {
		f.Add(seed)
	}
	now := utc("2027-03-14 06:59")
	f.Fuzz(func(t *testing.T, expression string) {
		switch w, err := parse(expression, now); {
		case err != nil:
		case w.next == nil && w.only.Before(now):
			t.Errorf("once, in the past: %v", w.only)
		case w.next != nil && !w.next(now).IsZero() && !w.next(now).After(now):
			t.Errorf("next, in the past: %v", w.next(now))
		}
	})
}

func BenchmarkFollowing(b *testing.B) {
	j := Job{Cron: "TZ=America/New_York 30 9 * * mon-fri"}
	for b.Loop() {
		if _, err := j.following(time.Now()); err != nil {
			b.Fatal(err)
		}
	}
}
