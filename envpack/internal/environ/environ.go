// Package environ reads a list of KEY=VALUE strings.
package environ

import (
	"slices"
	"strings"
)

// Get returns the last value of name, or "".
func Get(environ []string, name string) string {
	for _, pair := range slices.Backward(environ) {
		if key, value, _ := strings.Cut(pair, "="); key == name {
			return value
		}
	}
	return ""
}

// Only returns the variables among names that have a value, in the order of names.
func Only(environ []string, names ...string) []string {
	kept := []string{}
	for _, name := range names {
		if value := Get(environ, name); value != "" {
			kept = append(kept, name+"="+value)
		}
	}
	return kept
}
