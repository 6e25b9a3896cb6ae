package harness

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/benchmark"
	"github.com/fairprobe/fairprobe/internal/task"
)

// ownMethods holds every benchmark's own methods. A harness is parsed before its
// benchmark is known, so the first method of a name stands for all of that name.
var ownMethods = sync.OnceValue(func() (all []task.Method) {
	for _, description := range benchmark.Descriptions() {
		for _, method := range description.Methods {
			if findMethod(all, method.Name) == nil {
				all = append(all, method)
			}
		}
	}
	return all
})

func findMethod(among []task.Method, name string) *task.Method {
	if i := slices.IndexFunc(among, func(m task.Method) bool { return m.Name == name }); i >= 0 {
		return &among[i]
	}
	return nil
}

// OwnMethod returns the recipe's method if that is a benchmark's own, or nil.
func (r Recipe) OwnMethod() *task.Method { return findMethod(ownMethods(), r.Method) }

// MethodNames lists the methods that every benchmark has, then the benchmarks' own.
func MethodNames() []string {
	names := slices.Clone(methods)
	for _, method := range ownMethods() {
		names = append(names, method.Name)
	}
	return names
}

// factorsOf returns every factor in the order of a harness's name, each as the
// method reads it. One that does not apply to the method says so.
func factorsOf(methodName string) []factor { return factorsByMethod()[ownName(methodName)] }

func ownName(methodName string) string {
	if findMethod(ownMethods(), methodName) == nil {
		return ""
	}
	return methodName
}

var factorsByMethod = sync.OnceValue(func() map[string][]factor {
	common := slices.Concat(commonFactors, workedFactors, debiasFactors)
	for _, method := range ownMethods() {
		for _, own := range method.Factors {
			if !slices.ContainsFunc(common, func(f factor) bool { return f.name == own.Name }) {
				common = append(common, foreign(own.Name, "the method "+method.Name))
			}
		}
	}
	// parser=judge shares this factor with a benchmark's own method, in whose names it keeps its place.
	common[slices.IndexFunc(common, func(f factor) bool { return f.name == judgeFactor.name })] = judgeFactor
	byMethod := map[string][]factor{"": slices.Concat(common, interventionFactors)}
	for _, method := range ownMethods() {
		var all []factor
		for _, f := range common {
			all = append(all, asReadBy(method, f))
		}
		byMethod[method.Name] = slices.Concat(all, interventionFactors)
	}
	return byMethod
})

func asReadBy(method task.Method, f factor) factor {
	if i := slices.IndexFunc(method.Factors, func(own task.Factor) bool { return own.Name == f.name }); i >= 0 {
		return ownFactor(method.Factors[i])
	}
	if f.name != "template" {
		return foreign(f.name, "another method than "+method.Name)
	}
	f.standard = is(cmp.Or(method.Template, "chat"))
	if method.Fixed {
		f.needs = is("another method than " + method.Name)
	}
	return f
}

// foreign is a factor of other methods. Any value that is given for it is refused.
func foreign(name, need string) factor {
	return factor{name, text(func(r *Recipe) *string { return &r.refused }), is(""), is(need)}
}

func ownFactor(own task.Factor) factor {
	set := func(r *Recipe, value string) (err error) {
		if own.Read != nil {
			value, err = own.Read(value)
		} else if !slices.Contains(own.Values, value) {
			err = fmt.Errorf("want one of %s", strings.Join(own.Values, ", "))
		}
		settings := map[string]string{}
		maps.Copy(settings, r.Own)
		settings[own.Name], r.Own = value, settings
		return err
	}
	return factor{own.Name, field{func(r *Recipe) string { return r.Own[own.Name] }, set}, is(own.Default), nothing}
}

// unfitForBenchmark says why the benchmark cannot be scored by r's method, or "".
func (r Recipe) unfitForBenchmark(of task.Description) string {
	if findMethod(of.Methods, r.Method) != nil || r.OwnMethod() == nil && !of.OwnOnly {
		return ""
	}
	var names []string
	for _, method := range of.Methods {
		names = append(names, method.Name)
	}
	if !of.OwnOnly {
		names = append(names, methods...)
	}
	return fmt.Sprintf("%s has no method %s; it has %s", of.Name, r.Method, strings.Join(names, ", "))
}

func unfitForOwn(method *task.Method, model infer.Info) string {
	switch {
	case method.Scores && (!model.Can.Score || model.Can.Top > 0 && !model.Can.Capture):
		return "the backend of " + model.Name + " cannot give the log-probability of any text; name the model's weights as --model"
	case method.Generates && !model.Can.Generate:
		return "the backend of " + model.Name + " cannot generate"
	case method.Traces && !model.Can.Capture:
		return method.Name + " needs fairprobe's own engine; name the model's weights as --model, or serve them with fairprobe serve"
	}
	return ""
}

func (h *Harness) askOwn(ctx context.Context, item task.Item, ask Ask) (task.Variant, error) {
	with := task.Asker{Settings: h.Own, Model: h.speaker(h.withEdits(ask))}
	if h.judge != nil {
		with.Judge = h.judge.speaker(h.toJudge(ask))
	}
	return h.own.Answer(ctx, h.escapeItem(item), with)
}

func (h *Harness) speaker(ask Ask) task.Speaker {
	frame := func(text string) (string, error) { return h.frame(nil, h.escape(text)) }
	return task.Speaker{Info: h.model, Chat: h.chat != nil, Ask: ask, Frame: frame}
}
