package main

import (
	"runtime"
	"sync"
)

func init() {
	workloads["park"] = park
	workloads["unstarted"] = unstarted
}

type crowd struct {
	arrived, left sync.WaitGroup
	gate          chan struct{}
}

func (c *crowd) waitAtGate() {
	c.arrived.Done()
	<-c.gate
	c.left.Done()
}

func gather(goroutines int) *crowd {
	c := &crowd{gate: make(chan struct{})}
	c.arrived.Add(goroutines)
	c.left.Add(goroutines)
	for range goroutines {
		go c.waitAtGate()
	}
	return c
}

func (c *crowd) weighAndDismiss(goroutines, memoryBefore int) {
	report("memory", float64(memoryInUse()-memoryBefore)/float64(goroutines), "B")
	expect(runtime.NumGoroutine(), goroutines+1)
	close(c.gate)
	c.left.Wait()
}

func park() {
	goroutines, before := parameter("n"), memoryInUse()
	start()
	c := gather(goroutines)
	c.arrived.Wait()
	finish(goroutines)
	c.weighAndDismiss(goroutines, before)
}

func unstarted() {
	runtime.GOMAXPROCS(1)
	goroutines, before := parameter("goroutines"), memoryInUse()
	gather(goroutines).weighAndDismiss(goroutines, before)
}
