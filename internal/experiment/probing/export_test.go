package probing

// Significant lets the external tests apply the rule that the output does.
var Significant = significant
