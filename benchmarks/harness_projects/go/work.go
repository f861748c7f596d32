// Six kinds of work. Each repeats one step as often as it is told, so that a known share of work can be added.
package work

import (
	"sort"
	"strconv"
	"strings"
)

var (
	words  []string
	text   string
	counts = map[string]int{}
	sink   int
)

func init() {
	for i := 0; i < 40; i++ {
		words = append(words, "word"+strconv.Itoa(i*7919%40))
	}
	text = strings.Join(words, " ")
}

func arithmetic() {
	hash := uint32(2166136261)
	for i := 0; i < len(text); i++ {
		hash = (hash ^ uint32(text[i])) * 16777619
	}
	sink += int(hash)
}

func counting() {
	for _, word := range words {
		counts[word]++
	}
}

type node struct {
	next  *node
	value int
}

var list *node

func objects() {
	list = nil
	for i := 0; i < 16; i++ {
		list = &node{list, i}
	}
}

var scratch = make(sort.StringSlice, 16)

func sorting() {
	copy(scratch, words)
	sort.Sort(&scratch)
}

var buffer = make([]byte, 0, 256)

func encoding() {
	out := buffer
	for i, word := range words[:6] {
		out = strconv.AppendInt(strconv.AppendQuote(out, word), int64(i)*1234, 10)
	}
	sink += len(out)
}

func matching() {
	for _, letter := range text {
		if letter >= '0' && letter <= '9' {
			sink++
		}
	}
}
