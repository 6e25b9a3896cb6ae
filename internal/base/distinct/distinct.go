// Package distinct builds short lists that keep their order and have no repeats.
package distinct

import "slices"

// Append adds a value to a list, unless the list has it.
func Append[T comparable](list []T, value T) []T {
	if slices.Contains(list, value) {
		return list
	}
	return append(list, value)
}
