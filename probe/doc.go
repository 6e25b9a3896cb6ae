// Package probe asks whether a label can be read from a model's hidden states
// by a linear classifier, and whether that beats not looking at them.
//
// [CrossValidate] is the whole experiment, and [Fit] is one regression, which
// [Model.Evaluate] scores on other states. [Transfer] asks whether a probe that
// is trained on one part of the data holds on the others.
//
// The commonest mistake is to report an accuracy alone. Where a model always
// picks the first option, the items' metadata predict its choice, and so does
// any state that encodes them. Report [Result.Conditional], which is
// what the states add to the metadata and the text.
package probe
