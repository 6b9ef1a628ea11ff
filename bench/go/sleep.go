package main

import (
	"sync"
	"sync/atomic"
	"time"
)

func init() {
	workloads["sleepers"] = sleepers
	workloads["lateness"] = lateness
}

func sleepers() {
	goroutines, naps := parameter("n"), parameter("naps")
	var group sync.WaitGroup
	start()
	for range goroutines {
		group.Go(func() {
			began := time.Now()
			for range naps {
				time.Sleep(time.Millisecond)
			}
			expect(time.Since(began) >= time.Duration(naps)*time.Millisecond, true)
		})
	}
	group.Wait()
	finish(goroutines * naps)
}

func lateness() {
	nap := time.Duration(parameter("microseconds")) * time.Microsecond
	samples := make([]time.Duration, parameter("n"))
	var group sync.WaitGroup
	var over atomic.Bool
	for range parameter("spinners") {
		group.Go(func() {
			for !over.Load() {
			}
		})
	}
	start()
	for i := range samples {
		began := time.Now()
		time.Sleep(nap)
		samples[i] = time.Since(began) - nap
		expect(samples[i] >= 0, true)
	}
	stop()
	over.Store(true)
	group.Wait()
	reportPercentiles(samples)
}
