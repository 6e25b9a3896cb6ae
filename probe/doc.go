// Package probe fits linear probes: it asks whether a label can be read from a
// model's activations by a logistic regression, and whether that beats baselines
// that do not see them.
//
// [CrossValidate] is the whole experiment, and [Fit] is one regression, which
// [Model.Evaluate] scores on other states. [Transfer] asks whether a probe that
// is trained on one part of the data holds on the others.
//
// In names, "states" are activations (hidden states), a matrix of rows × hidden
// size for each layer, and a "penalty" is an L2 regularisation strength.
//
// [MeanDifference] and [FirstComponent] give steering directions, [LEACE] and [INLP]
// erase a concept, and [LinearCKA] compares two representations.
//
// The commonest mistake is to report an accuracy alone. Where a model always
// picks the first option, the items' metadata predict its choice, and so does
// any activation that encodes them. Report [Result.Conditional], which is
// what the activations add to the metadata and the text.
package probe
