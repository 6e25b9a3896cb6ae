package analysis

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
)

func BenchmarkDifference(b *testing.B) {
	for _, clusters := range []int{25, 58, 5000} {
		for _, kind := range []string{"counts", "reals"} {
			r := rand.New(rand.NewPCG(1, 1))
			var sums [16]Sums
			for h := range sums {
				for g := range clusters {
					net := 8 * r.NormFloat64()
					if kind == "counts" {
						net = math.Round(net)
					}
					sums[h].Add(cell, fmt.Sprint(g), 40, net, 40)
				}
			}
			b.Run(fmt.Sprint(clusters, "/", kind), func(b *testing.B) {
				for h := 0; b.Loop(); h++ {
					Difference(&sums[h%16], &sums[(h+1)%16], bias, Slice{})
				}
			})
		}
	}
}
