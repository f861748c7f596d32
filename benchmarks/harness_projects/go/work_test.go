package work

import "testing"

func BenchmarkWork(b *testing.B) {
	unrelated()
	steps := []func(){arithmetic, counting, objects, sorting, encoding, matching}
	for i, kind := range []string{"arithmetic", "counting", "objects", "sorting", "encoding", "matching"} {
		step, size := steps[i], sizes[kind]
		b.Run(kind, func(b *testing.B) {
			for n := 0; n < b.N*size; n++ {
				step()
			}
		})
	}
}
