package main

import (
	"io"
	"runtime/pprof"
	"runtime/trace"
)

func init() {
	workloads["traced"] = traced
	workloads["profiled"] = profiled
}

func timeRoundTrips(trips, nanoseconds int) float64 {
	ping, pong := make(chan uint64), make(chan uint64)
	go func() {
		for value := range ping {
			pong <- value
		}
	}()
	var sum uint64
	start()
	for i := range trips {
		ping <- work(uint64(i), nanoseconds)
		sum += <-pong
	}
	elapsed, _ := stop()
	expect(sum, sumOfWork(sumBelow(trips), trips, nanoseconds))
	close(ping)
	return float64(elapsed)
}

// Go records a block, an unblock and a start for each half of a round trip.
func traced() {
	n := parameter("n")
	plain := timeRoundTrips(n, 0)
	expect(trace.Start(io.Discard), nil)
	traced := timeRoundTrips(n, 0)
	trace.Stop()
	report("time", (traced-plain)/float64(6*n), "ns")
}

func profiled() {
	const turns = 5
	each, nanoseconds := share(parameter("n"), turns), parameter("work")
	var plain, profiled float64
	for range turns {
		plain += timeRoundTrips(each, nanoseconds)
		expect(pprof.StartCPUProfile(io.Discard), nil)
		profiled += timeRoundTrips(each, nanoseconds)
		pprof.StopCPUProfile()
	}
	report("time", 100*profiled/plain, "%")
}
