package secret

import "strings"

// RedactNamed hides a value that only its name shows to be a secret, such as
// that of a parameter called password. It returns any other as it is.
func RedactNamed(name, value string) string {
	if !strings.ContainsAny(value, " \n") && len(value) < 1000 && redactLine(name+"="+value) == name+"="+hidden {
		return hidden
	}
	return value
}
