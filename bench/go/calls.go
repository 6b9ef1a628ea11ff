// The loops are written out, because a closure that was not inlined would slow Go unfairly.
package main

import (
	"context"
	"io"
	"os"
	"runtime"
	"sync"
	"syscall"
	"time"
)

func init() {
	workloads["clock"] = clock
	workloads["census"] = census
	workloads["maxprocs"] = maxprocs
	workloads["length"] = length
	workloads["own_buffer"] = ownBuffer
	workloads["closed_receive"] = closedReceive
	workloads["try_send"] = trySend
	workloads["try_lock"] = tryLock
	workloads["try_read_lock"] = tryReadLock
	workloads["lock_context"] = lockContext
	workloads["context_err"] = contextErr
	workloads["context_ask"] = contextAsk
	workloads["context_detach"] = contextDetach
	workloads["local"] = local
	workloads["announced"] = announced
	workloads["timer_fire"] = timerFire
	workloads["after_func_stop"] = afterFuncStop
	workloads["signal_nobody"] = signalNobody
}

// detached makes a context escape, as one that is handed on does.
var detached context.Context

func startEach() (n, held int) {
	n = parameter("n")
	start()
	return n, 0
}

func finishEach(n, held int) {
	finish(n)
	expect(held, n)
}

func offer(channel chan<- int, value int) bool {
	select {
	case channel <- value:
		return true
	default:
		return false
	}
}

func acquire(ctx context.Context, lock chan<- struct{}) error {
	select {
	case lock <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func signalNobody() {
	cond := sync.NewCond(new(sync.Mutex))
	var group sync.WaitGroup
	n, _ := startEach()
	for range n {
		cond.Signal()
		group.Wait()
	}
	finish(n)
}

func clock() {
	origin := time.Now()
	n, held := startEach()
	for range n {
		if time.Since(origin) >= 0 {
			held++
		}
	}
	finishEach(n, held)
}

func census() {
	n, held := startEach()
	for range n {
		if runtime.NumGoroutine() == 1 {
			held++
		}
	}
	finishEach(n, held)
}

func maxprocs() {
	n, held := startEach()
	for range n {
		if runtime.GOMAXPROCS(0) > 0 {
			held++
		}
	}
	finishEach(n, held)
}

func length() {
	channel := make(chan int, 2)
	channel <- 1
	n, held := startEach()
	for range n {
		if len(channel)+1 == cap(channel) {
			held++
		}
	}
	finishEach(n, held)
}

func ownBuffer() {
	channel := make(chan int, 1)
	n, held := startEach()
	for i := range n {
		if channel <- i; <-channel == i {
			held++
		}
	}
	finishEach(n, held)
}

func closedReceive() {
	channel := make(chan int)
	close(channel)
	n, held := startEach()
	for range n {
		if _, ok := <-channel; !ok {
			held++
		}
	}
	finishEach(n, held)
}

func trySend() {
	channel := make(chan int, 1)
	n, held := startEach()
	for i := range n {
		if offer(channel, i) && !offer(channel, 0) && <-channel == i {
			held++
		}
	}
	finishEach(n, held)
}

func tryLock() {
	var lock sync.Mutex
	n, held := startEach()
	for range n {
		if lock.TryLock() {
			lock.Unlock()
			held++
		}
	}
	finishEach(n, held)
}

func tryReadLock() {
	var lock sync.RWMutex
	n, held := startEach()
	for range n {
		if lock.TryRLock() {
			lock.RUnlock()
			held++
		}
	}
	finishEach(n, held)
}

func lockContext() {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	lock := make(chan struct{}, 1)
	n, held := startEach()
	for range n {
		if acquire(ctx, lock) == nil {
			<-lock
			held++
		}
	}
	finishEach(n, held)
}

func contextErr() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Hour)
	defer cancel()
	n, held := startEach()
	for range n {
		if ctx.Err() == nil {
			held++
		}
	}
	finishEach(n, held)
}

func contextAsk() {
	ctx, cancel := context.WithTimeoutCause(context.Background(), 0, io.EOF)
	defer cancel()
	n, held := startEach()
	for range n {
		if _, has := ctx.Deadline(); has && ctx.Done() != nil && context.Cause(ctx) == io.EOF {
			held++
		}
	}
	finishEach(n, held)
}

func contextDetach() {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	n, held := startEach()
	for range n {
		if detached = context.WithoutCancel(ctx); detached.Err() == nil {
			held++
		}
	}
	finishEach(n, held)
}

func local() {
	type key struct{}
	value := new(int)
	ctx := context.WithValue(context.Background(), key{}, value)
	n, held := startEach()
	for range n {
		if ctx.Value(key{}) == value {
			held++
		}
	}
	finishEach(n, held)
}

func announced() {
	self := uintptr(os.Getpid())
	n, held := startEach()
	for range n {
		if result, _, _ := syscall.Syscall(syscall.SYS_GETPID, 0, 0, 0); result == self {
			held++
		}
	}
	finishEach(n, held)
}

func timerFire() {
	timer := time.NewTimer(0)
	<-timer.C
	n, held := startEach()
	for range n {
		if !timer.Reset(1) && !(<-timer.C).IsZero() {
			held++
		}
	}
	finishEach(n, held)
}

func afterFuncStop() {
	n, held := startEach()
	for range n {
		if time.AfterFunc(time.Minute, func() { fail("a stopped timer made its call") }).Stop() {
			held++
		}
	}
	finishEach(n, held)
}
