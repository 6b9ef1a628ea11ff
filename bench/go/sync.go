package main

import (
	"runtime"
	"sync"
	"sync/atomic"
)

func init() {
	workloads["stripes"] = stripes
	workloads["rwmutex"] = rwmutex
	workloads["shards"] = shards
	workloads["waitgroup"] = waitgroup
	workloads["waitgroup_go"] = waitgroupGo
	workloads["once"] = once
	workloads["cond"] = cond
	workloads["sync_pool"] = syncPool
	workloads["semaphore"] = semaphore
}

// timeWorkers times the task in each of the workers, and returns the sum of their shares.
func timeWorkers(task func(index, each int)) int {
	goroutines, plain := parameter("goroutines"), parameter("plain") != 0
	each := share(parameter("n"), goroutines)
	var group sync.WaitGroup
	if plain { // plain threads use every CPU, whatever GOMAXPROCS is
		runtime.GOMAXPROCS(max(runtime.GOMAXPROCS(0), runtime.NumCPU()))
	}
	start()
	for index := range goroutines {
		launch(&group, plain, func() { task(index, each) })
	}
	group.Wait()
	finish(each * goroutines)
	return each * goroutines
}

func stripes() {
	var table [1024]struct {
		lock  sync.Mutex
		count int
	}
	mask := uint64((parameter("stripes") - 1) % len(table))
	total := timeWorkers(func(index, each int) {
		random := uint64(index)
		for range each {
			random = work(random, 2)
			stripe := &table[random>>40&mask]
			stripe.lock.Lock()
			stripe.count++
			stripe.lock.Unlock()
		}
	})
	counted := 0
	for i := range table {
		counted += table[i].count
	}
	expect(counted, total)
}

func rwmutex() {
	period, goroutines := parameter("period"), parameter("goroutines")
	var lock sync.RWMutex
	var version, duplicate int
	total := timeWorkers(func(_, each int) {
		torn, left := 0, period
		for range each {
			if left--; left == 0 {
				left = period
				lock.Lock()
				version++
				duplicate = version
				lock.Unlock()
			} else {
				lock.RLock()
				if version != duplicate {
					torn++
				}
				lock.RUnlock()
			}
		}
		expect(torn, 0)
	})
	expect(version, total/goroutines/period*goroutines)
}

func shards() {
	var table [1024]struct {
		lock    sync.RWMutex
		version int
	}
	period, half := parameter("period"), parameter("work")/2
	mask := uint64((parameter("shards") - 1) % len(table))
	var total atomic.Int64
	timeWorkers(func(index, each int) {
		random, writes, left := uint64(index), 0, period
		for range each {
			random = work(random, half)
			shard := &table[random>>40&mask]
			if left--; left == 0 {
				left = period
				shard.lock.Lock()
				random = work(random, half)
				shard.version++
				shard.lock.Unlock()
				writes++
			} else {
				shard.lock.RLock()
				random = work(random, half)
				shard.lock.RUnlock()
			}
		}
		total.Add(int64(writes))
	})
	versions := 0
	for i := range table {
		versions += table[i].version
	}
	expect(versions, int(total.Load()))
}

func waitgroup() {
	var group sync.WaitGroup
	timeWorkers(func(_, each int) {
		for range each {
			group.Add(1)
			group.Done()
		}
	})
	group.Wait()
}

func waitgroupGo() {
	batch := parameter("batch")
	rounds := share(parameter("n"), batch)
	slots := make([]uint64, batch)
	start()
	for range rounds {
		var group sync.WaitGroup
		for i := range batch {
			group.Go(func() { slots[i] += uint64(i) })
		}
		group.Wait()
	}
	finish(rounds * batch)
	var sum uint64
	for _, slot := range slots {
		sum += slot
	}
	expect(sum, uint64(rounds)*sumBelow(batch))
}

func once() {
	n, fresh, calls := parameter("n"), parameter("fresh") != 0, 0
	var first sync.Once
	count := func() { calls++ }
	start()
	for range n {
		if fresh {
			first = sync.Once{}
		}
		first.Do(count)
	}
	finish(n)
	if !fresh {
		n = 1
	}
	expect(calls, n)
}

func cond() {
	size, turn := parameter("goroutines"), 0
	var lock sync.Mutex
	changed := sync.NewCond(&lock)
	total := timeWorkers(func(seat, each int) {
		for i := range each {
			lock.Lock()
			for turn != i*size+seat {
				changed.Wait()
			}
			turn++
			lock.Unlock()
			if size == 2 {
				changed.Signal()
			} else {
				changed.Broadcast()
			}
		}
	})
	expect(turn, total)
}

func syncPool() {
	type loan struct {
		uses   int
		buffer [248]byte
	}
	var lock sync.Mutex
	var made []*loan
	pool := sync.Pool{New: func() any {
		lock.Lock()
		defer lock.Unlock()
		made = append(made, new(loan))
		return made[len(made)-1]
	}}
	total := timeWorkers(func(_, each int) {
		for range each {
			item := pool.Get().(*loan)
			item.uses++
			pool.Put(item)
		}
	})
	uses := 0
	for _, item := range made {
		uses += item.uses
	}
	expect(uses, total)
}

func semaphore() {
	slots, yields := make(chan struct{}, parameter("size")), parameter("yields") != 0
	var passed atomic.Int64
	total := timeWorkers(func(_, each int) {
		count := 0
		for range each {
			slots <- struct{}{}
			count++
			if yields {
				runtime.Gosched()
			}
			<-slots
		}
		passed.Add(int64(count))
	})
	expect(int(passed.Load()), total)
}
