// Go's standard library has none of these, so each is written here in the usual way.
package main

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
)

func init() {
	workloads["error_group"] = errorGroups
	workloads["parallel_for"] = parallelFor
	workloads["merge"] = mergeChannels
	workloads["single_flight"] = singleFlight
}

type errorGroup struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	slots  chan struct{}
	tasks  sync.WaitGroup
	first  atomic.Pointer[error]
}

func newErrorGroup(limit int) *errorGroup {
	group := &errorGroup{}
	group.ctx, group.cancel = context.WithCancelCause(context.Background())
	if limit > 0 {
		group.slots = make(chan struct{}, limit)
	}
	return group
}

func (group *errorGroup) fail(err error) {
	if group.first.CompareAndSwap(nil, &err) {
		group.cancel(err)
	}
}

func (group *errorGroup) start(task func() error) {
	if group.slots != nil {
		group.slots <- struct{}{}
	}
	group.tasks.Add(1)
	go func() {
		defer group.tasks.Done()
		if err := task(); err != nil {
			group.fail(err)
		}
		if group.slots != nil {
			<-group.slots
		}
	}()
}

func (group *errorGroup) succeeds() bool {
	group.tasks.Wait()
	group.cancel(nil)
	return group.first.Load() == nil
}

func checkResults(values []uint64, nanoseconds int) {
	var sum uint64
	for _, value := range values {
		sum += value
	}
	expect(sum, sumOfWork(sumBelow(len(values)), len(values), nanoseconds))
}

func errorGroups() {
	n, tasks, limit, nanoseconds := parameter("n"), parameter("tasks"), parameter("limit"), parameter("work")
	values := make([]uint64, n)
	start()
	for first := 0; first < n; first += tasks {
		group := newErrorGroup(limit)
		for index := first; index < min(first+tasks, n); index++ {
			group.start(func() error {
				values[index] = work(uint64(index), nanoseconds)
				return nil
			})
		}
		expect(group.succeeds(), true)
	}
	finish(n)
	checkResults(values, nanoseconds)
}

// forEach gives each processor an equal share. It stays a call, as one in a library would.
//
//go:noinline
func forEach(n int, body func(ctx context.Context, index int) error) bool {
	group, each := newErrorGroup(0), share(n, runtime.GOMAXPROCS(0))
	for first := 0; first < n; first += each {
		group.start(func() error {
			for index, end := first, min(first+each, n); index < end; index++ {
				if err := group.ctx.Err(); err != nil {
					return err
				}
				if err := body(group.ctx, index); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.succeeds()
}

func parallelFor() {
	n, nanoseconds := parameter("n"), parameter("work")
	values := make([]uint64, n)
	start()
	expect(forEach(n, func(_ context.Context, index int) error {
		values[index] = work(uint64(index), nanoseconds)
		return nil
	}), true)
	finish(n)
	checkResults(values, nanoseconds)
}

func forward(done <-chan struct{}, in <-chan int, out chan<- int) {
	for {
		select {
		case value, open := <-in:
			if !open {
				return
			}
			select {
			case out <- value:
			case <-done:
				return
			}
		case <-done:
			return
		}
	}
}

func mergeChannels() {
	count := parameter("inputs")
	each := share(parameter("n"), count)
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	var forwarders sync.WaitGroup
	merged := make(chan int)
	start()
	for range count {
		input := make(chan int, parameter("capacity"))
		go func() {
			for i := range each {
				input <- i
			}
			close(input)
		}()
		forwarders.Go(func() { forward(ctx.Done(), input, merged) })
	}
	go func() {
		forwarders.Wait()
		close(merged)
	}()
	var sum uint64
	for value := range merged {
		sum += uint64(value)
	}
	finish(each * count)
	expect(sum, uint64(count)*sumBelow(each))
}

type sharedCall struct {
	running sync.WaitGroup
	result  int
}

type flight struct {
	lock  sync.Mutex
	calls map[string]*sharedCall
}

func (f *flight) do(key string, compute func() int) int {
	f.lock.Lock()
	if call := f.calls[key]; call != nil {
		f.lock.Unlock()
		call.running.Wait()
		return call.result
	}
	call := &sharedCall{}
	call.running.Add(1)
	f.calls[key] = call
	f.lock.Unlock()
	defer func() {
		f.lock.Lock()
		delete(f.calls, key)
		f.lock.Unlock()
		call.running.Done()
	}()
	call.result = compute()
	return call.result
}

func singleFlight() {
	goroutines := parameter("goroutines")
	each := share(parameter("n"), goroutines)
	lookups := flight{calls: map[string]*sharedCall{}}
	answer := func() int {
		if goroutines > 1 {
			runtime.Gosched()
		}
		return 1
	}
	var group sync.WaitGroup
	start()
	for range goroutines {
		group.Go(func() {
			sum := 0
			for range each {
				sum += lookups.do("example.test", answer)
			}
			expect(sum, each)
		})
	}
	group.Wait()
	finish(each * goroutines)
}
