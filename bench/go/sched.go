package main

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

func init() {
	workloads["yield"] = yield
	workloads["spawn"] = spawn
	workloads["skynet"] = skynet
	workloads["raw_sleeps"] = rawSleeps
	workloads["idle"] = idle
}

func yield() {
	goroutines := parameter("goroutines")
	each := share(parameter("n"), goroutines)
	var group sync.WaitGroup
	var total atomic.Int64
	start()
	for range goroutines {
		group.Go(func() {
			var yields int64
			for range each {
				runtime.Gosched()
				yields++
			}
			total.Add(yields)
		})
	}
	group.Wait()
	finish(each * goroutines)
	expect(int(total.Load()), each*goroutines)
}

func spawn() {
	batch, nanoseconds := parameter("batch"), parameter("work")
	rounds := share(parameter("n"), batch)
	results := make([]uint64, batch)
	var group sync.WaitGroup
	start()
	for range rounds {
		group.Add(batch)
		for i := range batch {
			go func() {
				results[i] += work(uint64(i), nanoseconds)
				group.Done()
			}()
		}
		group.Wait()
	}
	finish(rounds * batch)
	var sum uint64
	for _, result := range results {
		sum += result
	}
	expect(sum, uint64(rounds)*sumOfWork(sumBelow(batch), batch, nanoseconds))
}

func sumLeaves(parent chan<- uint64, first, count int) {
	if count == 1 {
		parent <- uint64(first)
		return
	}
	sums := make(chan uint64)
	each, children := share(count, 10), 0
	for done := 0; done < count; done += each {
		go sumLeaves(sums, first+done, min(each, count-done))
		children++
	}
	var sum uint64
	for range children {
		sum += <-sums
	}
	parent <- sum
}

func skynet() {
	leaves := parameter("n")
	root := make(chan uint64)
	start()
	go sumLeaves(root, 0, leaves)
	sum := <-root
	finish(leaves)
	expect(sum, sumBelow(leaves))
}

func rawSleeps() {
	const nap = 100 * time.Millisecond
	goroutines := parameter("goroutines")
	var group sync.WaitGroup
	start()
	for range goroutines {
		group.Go(func() { sleepRaw(nap) })
	}
	group.Wait()
	elapsed, _ := stop()
	expect(elapsed >= nap, true)
	report("excess", float64(elapsed-nap)/1e6, "ms")
}

func idle() {
	const settle = 50 * time.Millisecond
	nap := time.Duration(parameter("n")) * time.Millisecond
	gate := make(chan struct{})
	var group sync.WaitGroup
	for range parameter("goroutines") {
		group.Go(func() { <-gate })
	}
	time.Sleep(settle)
	start()
	time.Sleep(nap)
	elapsed, cpuPercent := stop()
	close(gate)
	group.Wait()
	expect(elapsed >= nap, true)
	report("busy", cpuPercent, "%")
}
