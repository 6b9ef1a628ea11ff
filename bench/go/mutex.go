package main

import "sync"

func init() {
	workloads["mutex"] = mutex
}

func mutex() {
	goroutines, nanoseconds := parameter("goroutines"), parameter("work")
	each := share(parameter("n"), goroutines)
	var group sync.WaitGroup
	var lock sync.Mutex
	var sum uint64
	start()
	for range goroutines {
		group.Go(func() {
			for i := range each {
				value := work(uint64(i), nanoseconds)
				lock.Lock()
				sum += value
				lock.Unlock()
			}
		})
	}
	group.Wait()
	finish(each * goroutines)
	expect(sum, uint64(goroutines)*sumOfWork(sumBelow(each), each, nanoseconds))
}
