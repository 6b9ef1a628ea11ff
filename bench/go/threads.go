package main

import (
	"runtime"
	"sync"
	"syscall"
	"time"
)

func init() {
	workloads["thread_lock"] = threadLock
	workloads["locked_trip"] = lockedTrip
	workloads["blockers"] = blockers
}

func threadLock() {
	n := parameter("n")
	start()
	for range n {
		runtime.LockOSThread()
		runtime.UnlockOSThread()
	}
	finish(n)
}

func lockedTrip() {
	n, ping, pong := parameter("n"), make(chan uint64), make(chan uint64)
	go func() {
		for value := range ping {
			pong <- value
		}
	}()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	thread := syscall.Gettid()
	var sum uint64
	start()
	for i := range n {
		ping <- uint64(i)
		sum += <-pong
	}
	finish(n)
	close(ping)
	expect(sum, sumBelow(n))
	expect(syscall.Gettid(), thread)
}

func sleepRaw(nap time.Duration) {
	left := syscall.NsecToTimespec(nap.Nanoseconds())
	// Go's own preemption signal can interrupt the call.
	for syscall.Nanosleep(&left, &left) == syscall.EINTR {
	}
}

func blockers() {
	goroutines := parameter("goroutines")
	each := share(parameter("n"), goroutines)
	var group sync.WaitGroup
	start()
	for range goroutines {
		group.Go(func() {
			for range each {
				sleepRaw(200 * time.Microsecond)
			}
		})
	}
	group.Wait()
	finish(each * goroutines)
}
