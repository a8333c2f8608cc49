package cron

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	robfig "github.com/robfig/cron/v3"
)

const (
	shortestInterval = time.Minute
	maxExpression    = 500 // bytes
)

// when is a parsed expression.
type when struct {
	// next returns the first time that is later than the one given, or zero.
	next func(time.Time) time.Time
	// only is set in place of next if the expression names a single time.
	only time.Time
}

// parse reads an expression that was written at the time made, from which
// intervals count. docs/schedules.md lists the forms.
func parse(expression string, made time.Time) (when, error) {
	if len(expression) > maxExpression {
		return when{}, fmt.Errorf("it is longer than %d bytes", maxExpression)
	}
	words, zone := strings.Fields(expression), time.Local
	if name, ok := zoneOf(expression); ok {
		var err error
		if zone, err = time.LoadLocation(name); err != nil || name == "" {
			return when{}, fmt.Errorf("%q is not a time zone: use a name such as Europe/Berlin or UTC", name)
		}
		words = words[1:]
	}
	text := strings.ToLower(norm.NFKC.String(strings.Join(words, " "))) // an input method types full-width forms
	switch form, rest, _ := strings.Cut(text, " "); form {
	case "@every":
		interval, err := parseDuration(rest)
		if err == nil && interval < shortestInterval {
			err = errors.New("the shortest interval is 1m")
		}
		return when{next: func(t time.Time) time.Time { return made.Add((max(t.Sub(made), 0)/interval + 1) * interval) }}, err //nolint:durationcheck // The quotient is a count.
	case "@in":
		delay, err := parseDuration(rest)
		return when{only: made.Add(delay)}, err
	case "@at":
		at, err := parseMoment(strings.ToUpper(rest), zone, made)
		if err == nil && at.Before(made) {
			err = fmt.Errorf("that is in the past: it is now %s", made.In(zone).Format(timeLayout))
		}
		return when{only: at}, err
	}
	c, err := parseCalendar(text, zone)
	return when{next: c.next}, err
}

// zoneOf returns the name of the time zone that an expression begins with.
func zoneOf(expression string) (name string, ok bool) {
	for word := range strings.FieldsSeq(expression) {
		key, name, _ := strings.Cut(word, "=")
		return name, strings.EqualFold(key, "TZ") || strings.EqualFold(key, "CRON_TZ")
	}
	return "", false
}

func parseDuration(text string) (time.Duration, error) {
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		return 0, fmt.Errorf("%q is not a length of time: write it in hours, minutes and seconds, such as 20m, 1h30m or 48h", text)
	}
	return d, nil
}

// parseMoment reads the time of an @at.
func parseMoment(text string, zone *time.Location, now time.Time) (time.Time, error) {
	if t, err := time.Parse(time.RFC3339, text); err == nil {
		return t, nil
	}
	format, after := "4 15 * * *", now // a layout that writes a time as five fields
	t, err := time.Parse("15:04", text)
	if err != nil {
		t, err = time.Parse("2006-01-02 15:04", strings.Replace(text, "T", " ", 1))
		format, after = "4 15 2 1 *", t.AddDate(0, 0, -2)
	}
	if err != nil {
		return t, errors.New("@at takes a time such as 15:30, 2030-01-31 15:30 or 2030-01-31T15:30:00Z")
	}
	c, err := parseCalendar(t.Format(format), zone)
	if err != nil {
		return t, err
	}
	return c.next(after), nil
}

// calendar is five fields in a time zone. The library matches the fields, but
// only against UTC: in a zone, it drops a time that daylight saving skips and
// gives one that it repeats twice.
type calendar struct {
	fields *robfig.SpecSchedule
	zone   *time.Location
}

func parseCalendar(text string, zone *time.Location) (c calendar, err error) {
	fields := strings.Fields(text)
	switch {
	case len(fields) == 5:
		fields[4] = withSundayAsZero(fields[4])
	case len(fields) != 1 || text[0] != '@':
		return c, errors.New("it needs five fields (minute, hour, day of month, month, day of week), as in 30 9 * * mon-fri, or a form such as @daily, @every 2h, @in 20m or @at 15:30")
	}
	parsed, err := robfig.ParseStandard("TZ=UTC " + strings.Join(fields, " "))
	if err != nil {
		return c, err
	}
	spec, ok := parsed.(*robfig.SpecSchedule)
	if !ok || spec.Minute == 0 || spec.Hour == 0 || spec.Dom == 0 || spec.Month == 0 || spec.Dow == 0 {
		return c, errors.New("one of its fields is empty")
	}
	return calendar{spec, zone}, nil
}

// withSundayAsZero rewrites days of the week, such as 5-7, in which Sunday comes
// last. The library knows it only as 0.
func withSundayAsZero(field string) string {
	names := []string{"sun", "mon", "tue", "wed", "thu", "fri", "sat"}
	items := strings.Split(field, ",")
	for i, item := range items {
		span, stepText, stepped := strings.Cut(item, "/")
		from, to, _ := strings.Cut(span, "-")
		first, err := strconv.Atoi(from)
		if err != nil {
			first = slices.Index(names, from)
		}
		step := 1
		if stepped {
			step, _ = strconv.Atoi(stepText) // the library explains a bad one
		}
		switch {
		case item == "7" || item == "7-7":
			items[i] = "0"
		case first >= 0 && step > 0 && (to == "7" || to == "sun" && first > 0):
			if items[i] = fmt.Sprintf("%d-6/%d", first, step); (7-first)%step == 0 {
				items[i] += ",0"
			}
		}
	}
	return strings.Join(items, ",")
}

// next goes through the periods in which the zone's offset stays the same. In
// each, a reading of the clock is a time in UTC plus that offset.
//
// Where the offset changes, a calendar for every hour follows real time. Any
// other fires once for each reading: at the jump if the reading is skipped, and
// on the first pass if it is repeated.
func (c calendar) next(after time.Time) time.Time {
	const everyHour = 1<<24 - 1
	setHours := c.fields.Hour&everyHour != everyHour
	for from := after.Truncate(time.Second).Add(time.Second); ; {
		start, end := from.In(c.zone).ZoneBounds()
		if !end.IsZero() && !end.After(from) {
			end = from.Add(24 * time.Hour) // past the zone's table, Go ends a leap year a day early
		}
		offset := c.offset(from)
		earliest := from.Add(offset)
		if setHours && !start.IsZero() {
			if unseen := start.Add(c.offset(start.Add(-time.Second))); unseen.After(earliest) || from.Equal(start) {
				earliest = unseen
			}
		}
		reading := c.fields.Next(earliest.Add(-time.Second))
		if reading.IsZero() {
			return reading
		}
		at := reading.Add(-offset)
		if at.Before(from) { // the reading was skipped
			at = from
		}
		if end.IsZero() || at.Before(end) {
			return at
		}
		from = end
	}
}

func (c calendar) offset(t time.Time) time.Duration {
	_, seconds := t.In(c.zone).Zone()
	return time.Duration(seconds) * time.Second
}
