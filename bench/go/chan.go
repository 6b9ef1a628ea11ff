package main

import (
	"sync"
	"sync/atomic"
)

func init() {
	workloads["round_trip"] = roundTrip
	workloads["stream"] = stream
	workloads["make_channel"] = makeChannel
}

func roundTrip() {
	pairs, threads, nanoseconds := parameter("pairs"), parameter("threads"), parameter("work")
	each := share(parameter("n"), pairs)
	var group sync.WaitGroup
	start()
	for range pairs {
		ping, pong := make(chan uint64), make(chan uint64)
		launch(&group, threads > 1, func() {
			for value := range ping {
				pong <- work(value, nanoseconds)
			}
		})
		launch(&group, threads > 0, func() {
			var sum uint64
			for i := range each {
				ping <- uint64(i)
				sum += <-pong
			}
			close(ping)
			expect(sum, sumOfWork(sumBelow(each), each, nanoseconds))
		})
	}
	group.Wait()
	finish(each * pairs)
}

func stream() {
	senders := parameter("senders")
	sendWork, receiveWork := parameter("send_work"), parameter("receive_work")
	each := share(parameter("n"), senders)
	values := make(chan uint64, parameter("capacity"))
	var sending, receiving sync.WaitGroup
	var total atomic.Uint64
	start()
	for range parameter("receivers") {
		launch(&receiving, parameter("receive_threads") != 0, func() {
			var sum uint64
			for value := range values {
				sum += work(value, receiveWork)
			}
			total.Add(sum)
		})
	}
	for range senders {
		launch(&sending, parameter("send_threads") != 0, func() {
			for i := range each {
				values <- work(uint64(i), sendWork)
			}
		})
	}
	sending.Wait()
	close(values)
	receiving.Wait()
	finish(each * senders)
	sent := sumOfWork(sumBelow(each), each, sendWork)
	expect(total.Load(), uint64(senders)*sumOfWork(sent, each, receiveWork))
}

func makeChannel() {
	n, capacity := parameter("n"), parameter("capacity")
	total := 0
	start()
	for range n {
		total += cap(make(chan uint64, capacity))
	}
	finish(n)
	expect(total, n*capacity)
}
