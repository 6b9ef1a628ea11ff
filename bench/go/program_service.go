package main

import (
	"context"
	"slices"
	"sync"
	"time"
)

func init() {
	workloads["service"] = runService
}

const stallPeriod = 100

type service struct {
	backends, work, clients int
	latencies               []time.Duration // by request
}

func (s *service) askBackend(ctx context.Context, query uint64, stalls bool, answers chan<- uint64) {
	if stalls {
		<-ctx.Done()
		return
	}
	select {
	case answers <- work(query, s.work):
	case <-ctx.Done():
	}
}

func (s *service) handle(id int, stalls bool) (total uint64, err error) {
	timeout := time.Minute
	if stalls {
		timeout = time.Millisecond
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	answers := make(chan uint64, s.backends)
	for i := range s.backends {
		go s.askBackend(ctx, uint64(id+i), stalls && i == 0, answers)
	}
	for range s.backends {
		select {
		case answer := <-answers:
			total += answer
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
	return total, nil
}

func (s *service) runClient(first int) {
	offset := work(0, s.work)
	factor := work(1, s.work) - offset
	for id := first; id < len(s.latencies); id += s.clients {
		stalls := (id/s.clients+first)%stallPeriod == stallPeriod-1
		began := now()
		total, err := s.handle(id, stalls)
		if stalls {
			s.latencies[id] = -1
			expect(err, context.DeadlineExceeded)
			continue
		}
		s.latencies[id] = now() - began
		expect(err, nil)
		expect(total, factor*(uint64(id*s.backends)+sumBelow(s.backends))+offset*uint64(s.backends))
	}
}

func runService() {
	n := parameter("n")
	s := &service{parameter("backends"), parameter("work"), parameter("clients"), make([]time.Duration, n)}
	var clients sync.WaitGroup
	start()
	for i := range s.clients {
		clients.Go(func() { s.runClient(i) })
	}
	clients.Wait()
	finishProgram(n)
	reportP99(slices.DeleteFunc(s.latencies, func(latency time.Duration) bool { return latency < 0 }))
}
