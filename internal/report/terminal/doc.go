// Package terminal lays results out for a reader.
//
// Scores are shown in points, and tables fit a terminal of 100 columns. Text
// from data, models or the user passes through Plain.
package terminal
