package cron

import _ "time/tzdata" // Windows has no files that describe time zones.
