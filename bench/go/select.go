package main

import (
	"context"
	"reflect"
	"time"
)

func init() {
	workloads["select_four"] = func() { merge(4, receiveFromFour) }
	workloads["select_two"] = func() { merge(2, receiveFromTwo) }
	workloads["select_twelve"] = func() { merge(12, receiveFromTwelve) }
	workloads["select_send"] = selectSend
	workloads["select_timeout"] = func() { merge(2, receiveWithTimeout) }
	workloads["select_array"] = func() { merge(parameter("cases"), receiveFromArray) }
	workloads["select_default"] = selectDefault
}

func merge(count int, receive func(sources []chan uint64, n int) uint64) {
	each, nanoseconds := share(parameter("n"), count), parameter("work")
	sources := make([]chan uint64, count)
	for i := range sources {
		sources[i] = make(chan uint64, parameter("capacity"))
	}
	start()
	for _, source := range sources {
		go func() {
			for i := range each {
				source <- work(uint64(i), nanoseconds)
			}
		}()
	}
	sum := receive(sources, each*count)
	finish(each * count)
	expect(sum, uint64(count)*sumOfWork(sumBelow(each), each, nanoseconds))
}

func receiveFromFour(sources []chan uint64, n int) (sum uint64) {
	for range n {
		select {
		case value := <-sources[0]:
			sum += value
		case value := <-sources[1]:
			sum += value
		case value := <-sources[2]:
			sum += value
		case value := <-sources[3]:
			sum += value
		}
	}
	return sum
}

func receiveFromTwo(sources []chan uint64, n int) (sum uint64) {
	for range n {
		select {
		case value := <-sources[0]:
			sum += value
		case value := <-sources[1]:
			sum += value
		}
	}
	return sum
}

func receiveFromTwelve(sources []chan uint64, n int) (sum uint64) {
	for range n {
		select {
		case value := <-sources[0]:
			sum += value
		case value := <-sources[1]:
			sum += value
		case value := <-sources[2]:
			sum += value
		case value := <-sources[3]:
			sum += value
		case value := <-sources[4]:
			sum += value
		case value := <-sources[5]:
			sum += value
		case value := <-sources[6]:
			sum += value
		case value := <-sources[7]:
			sum += value
		case value := <-sources[8]:
			sum += value
		case value := <-sources[9]:
			sum += value
		case value := <-sources[10]:
			sum += value
		case value := <-sources[11]:
			sum += value
		}
	}
	return sum
}

func receiveWithTimeout(sources []chan uint64, n int) (sum uint64) {
	for range n {
		select {
		case value := <-sources[0]:
			sum += value
		case value := <-sources[1]:
			sum += value
		case <-time.After(time.Minute):
			fail("the select timed out")
		}
	}
	return sum
}

func receiveFromArray(sources []chan uint64, n int) (sum uint64) {
	cases := make([]reflect.SelectCase, len(sources))
	for i, source := range sources {
		cases[i] = reflect.SelectCase{Dir: reflect.SelectRecv, Chan: reflect.ValueOf(source)}
	}
	for range n {
		_, value, _ := reflect.Select(cases)
		sum += value.Uint()
	}
	return sum
}

func selectDefault() {
	n, misses := parameter("n"), 0
	empty := make(chan uint64, 1)
	start()
	for range n {
		select {
		case <-empty:
		default:
			misses++
		}
	}
	finish(n)
	expect(misses, n)
}

func selectSend() {
	n, values := parameter("n"), make(chan uint64, parameter("capacity"))
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	var sum uint64
	start()
	go func() {
		for i := uint64(0); ; i++ {
			select {
			case values <- i:
			case <-ctx.Done():
				return
			}
		}
	}()
	for range n {
		sum += <-values
	}
	finish(n)
	expect(sum, sumBelow(n))
}
