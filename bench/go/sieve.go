package main

import "math/big"

func init() {
	workloads["sieve"] = sieve
}

func nthPrime(n int) int {
	candidate := 1
	for n > 0 {
		candidate++
		if big.NewInt(int64(candidate)).ProbablyPrime(0) { // exact below 2^64
			n--
		}
	}
	return candidate
}

func generate(out chan<- int32) {
	for candidate := int32(2); ; candidate++ {
		out <- candidate
	}
}

func filter(in <-chan int32, out chan<- int32, prime int32) {
	for {
		if candidate := <-in; candidate%prime != 0 {
			out <- candidate
		}
	}
}

func sieve() {
	stages := parameter("n")
	start()
	candidates := make(chan int32)
	go generate(candidates)
	var prime int32
	for range stages {
		prime = <-candidates
		survivors := make(chan int32)
		go filter(candidates, survivors, prime)
		candidates = survivors
	}
	elapsed, _ := stop()
	report("time", float64(elapsed)/1e6, "ms")
	expect(int(prime), nthPrime(stages))
}
