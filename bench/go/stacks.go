package main

import (
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"
)

func init() {
	workloads["throng"] = throng
	workloads["deep"] = deep
}

// An idle Go program collects only every two minutes, so this asks for collections until the memory
// is back or stops falling. It returns the milliseconds that they took.
func collectUntilBelow(limit int) float64 {
	began := time.Now()
	for stalls := 0; memoryInUse() > limit && stalls < 3; {
		before := memoryInUse()
		debug.FreeOSMemory()
		if memoryInUse() >= before-before/100 {
			stalls++
		}
	}
	return float64(time.Since(began).Microseconds()) / 1000
}

// Go has one kind of goroutine, so it ignores "compact" and "wave".
func throng() {
	n, memory, cpu := parameter("n"), memoryInUse(), cpuTime()
	var arrived, left sync.WaitGroup
	var sum atomic.Int64
	gate := make(chan struct{})
	arrived.Add(n)
	left.Add(n)
	for i := range n {
		go func() {
			arrived.Done()
			<-gate
			sum.Add(int64(i))
			left.Done()
		}()
	}
	arrived.Wait()
	peak := memoryInUse() - memory
	close(gate)
	left.Wait()
	expect(uint64(sum.Load()), sumBelow(n))
	back := collectUntilBelow(memory + peak/100 + 8e6)
	report("memory", float64(peak)/float64(n), "B")
	report("cpu_time", float64(cpuTime()-cpu)/float64(n), "ns")
	report("back", back, "ms")
}

//go:noinline
func descend(levels int) int {
	var frame [1000]byte
	frame[levels%len(frame)] = 1
	below := 0
	if levels > 1 {
		below = descend(levels - 1)
	}
	return below + int(frame[levels%len(frame)])
}

func deep() {
	debug.SetMaxStack(2 << 30)
	memory, result := memoryInUse(), make(chan int)
	go func() {
		result <- descend(parameter("n"))
		<-result
	}()
	expect(<-result, parameter("n"))
	report("back", collectUntilBelow(memory+1e6), "ms")
	runtime.KeepAlive(result)
}
