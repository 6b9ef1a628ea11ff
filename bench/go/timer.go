package main

import (
	"sync"
	"time"
)

func init() {
	workloads["timer"] = timerStop
	workloads["timer_reset"] = timerReset
	workloads["after_func"] = afterFunc
	workloads["tickers"] = tickers
}

func timerStop() {
	pending, stopped := parameter("pending"), 0
	rounds := share(parameter("n"), pending)
	timers := make([]*time.Timer, pending)
	start()
	for range rounds {
		for i := range timers {
			timers[i] = time.NewTimer(time.Minute + time.Duration(i*7919%60000)*time.Millisecond)
		}
		for _, timer := range timers {
			if timer.Stop() {
				stopped++
			}
		}
	}
	finish(rounds * pending)
	expect(stopped, rounds*pending)
}

func timerReset() {
	n, pending, timer := parameter("n"), 0, time.NewTimer(time.Minute)
	step := time.Duration(parameter("sooner")) * time.Microsecond
	start()
	for i := range n {
		if timer.Reset(time.Hour - time.Duration(i)*step) {
			pending++
		}
	}
	finish(n)
	expect(pending, n)
}

func afterFunc() {
	n := parameter("n")
	var calls sync.WaitGroup
	calls.Add(n)
	done := calls.Done
	start()
	for range n {
		time.AfterFunc(time.Millisecond, done)
	}
	calls.Wait()
	finish(n)
}

func tickers() {
	n, ticks := parameter("n"), parameter("ticks")
	var group sync.WaitGroup
	start()
	for range n {
		group.Go(func() {
			began, ticker := time.Now(), time.NewTicker(10*time.Millisecond)
			defer ticker.Stop()
			// Go's ticks are never early, but those of a thread that was held up may be out of order.
			for i := range ticks {
				expect((<-ticker.C).Sub(began) > time.Duration(10*i)*time.Millisecond, true)
			}
		})
	}
	group.Wait()
	elapsed, cpuPercent := stop()
	report("cpu_time", float64(elapsed)*cpuPercent/100/float64(n*ticks), "ns")
}
