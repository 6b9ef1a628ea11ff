package main

import (
	"slices"
	"sync"
)

func init() {
	workloads["sort"] = runSort
}

const shortRange = 16

func insertionSort(values []uint64) {
	for i := 1; i < len(values); i++ {
		value, place := values[i], i
		for ; place > 0 && values[place-1] > value; place-- {
			values[place] = values[place-1]
		}
		values[place] = value
	}
}

func mergeHalves(values, spare []uint64, half int) {
	copy(spare, values[:half])
	left, right, out := 0, half, 0
	for ; left < half && right < len(values); out++ {
		if values[right] < spare[left] {
			values[out] = values[right]
			right++
		} else {
			values[out] = spare[left]
			left++
		}
	}
	copy(values[out:], spare[left:half])
}

func mergeSort(values, spare []uint64, grain int) {
	if len(values) <= shortRange {
		insertionSort(values)
		return
	}
	half := len(values) / 2
	if len(values) <= grain {
		mergeSort(values[:half], spare[:half], grain)
		mergeSort(values[half:], spare[half:], grain)
	} else {
		var other sync.WaitGroup
		other.Go(func() { mergeSort(values[:half], spare[:half], grain) })
		mergeSort(values[half:], spare[half:], grain)
		other.Wait()
	}
	mergeHalves(values, spare, half)
}

func runSort() {
	n := parameter("n")
	values := make([]uint64, n)
	var random, checksum uint64 = 1, 0
	for i := range values {
		random = work(random, 2)
		values[i] = random
		checksum += random * random
	}
	spare := slices.Clone(values)
	start()
	mergeSort(values, spare, parameter("grain"))
	finishProgram(n)
	expect(slices.IsSorted(values), true)
	for _, value := range values {
		checksum -= value * value
	}
	expect(checksum, 0)
}
