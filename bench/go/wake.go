package main

import (
	"context"
	"sync"
)

func init() {
	workloads["errands"] = errands
	workloads["close_channel"] = closeChannel
	workloads["wake_all"] = wakeAll
}

func errands() {
	batch := parameter("batch")
	rounds := share(parameter("n"), batch)
	runs := make([]int, batch)
	var group sync.WaitGroup
	start()
	for range rounds {
		group.Add(batch)
		for i := range batch {
			go func() {
				runs[i]++
				group.Done()
			}()
		}
		group.Wait()
	}
	finish(rounds * batch)
	for _, count := range runs {
		expect(count, rounds)
	}
}

func closeChannel() {
	n, closed := startEach()
	for range n {
		done := make(chan struct{})
		close(done)
		if _, ok := <-done; !ok {
			closed++
		}
	}
	finishEach(n, closed)
}

func gatherAt(gate <-chan struct{}, group *sync.WaitGroup, waiters int) {
	var arrived sync.WaitGroup
	arrived.Add(waiters)
	for range waiters {
		group.Go(func() {
			arrived.Done()
			_, ok := <-gate
			expect(ok, false)
		})
	}
	arrived.Wait()
}

func wakeAll() {
	waiters, cancels := parameter("waiters"), parameter("context") != 0
	rounds := share(parameter("n"), waiters)
	var group sync.WaitGroup
	start()
	for range rounds {
		if cancels {
			ctx, cancel := context.WithCancel(context.Background())
			gatherAt(ctx.Done(), &group, waiters)
			cancel()
		} else {
			gate := make(chan struct{})
			gatherAt(gate, &group, waiters)
			close(gate)
		}
		group.Wait()
	}
	finish(rounds * waiters)
}
