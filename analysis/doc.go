// Package analysis turns sums per cluster into estimates with confidence intervals,
// and says whether two ways of scoring a model disagree about the sign of its bias.
//
// Items that share a template or a scenario are near-duplicates, so only whole
// clusters count as independent. Every function is deterministic.
package analysis
