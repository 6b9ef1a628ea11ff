package main

import (
	"sync"
	"sync/atomic"
	"time"
)

func init() {
	workloads["broker"] = runBroker
}

const topics, audience, publishers, queue, samplePeriod = 16, 4, 4, 64, 17

type message struct {
	topic, publisher, sequence int
	sent                       time.Duration // 0 unless its latency is sampled
	body                       [32]byte
}

type subscription struct {
	topic int
	inbox chan message
}

type broker struct {
	published          chan message
	subscriptions      chan subscription
	latencies          []time.Duration
	samples, delivered atomic.Int64
}

func (b *broker) route() {
	var inboxes [topics][]chan message
	for open := true; open; {
		select {
		case wish := <-b.subscriptions:
			inboxes[wish.topic] = append(inboxes[wish.topic], wish.inbox)
		case m, ok := <-b.published:
			if open = ok; ok {
				for _, inbox := range inboxes[m.topic] {
					inbox <- m
				}
			}
		}
	}
	for _, ofTopic := range inboxes {
		for _, inbox := range ofTopic {
			close(inbox)
		}
	}
}

func (b *broker) readTopic(topic int, inbox <-chan message) {
	var seen [publishers]int
	var delivered int64
	for m := range inbox {
		expect(m.sequence, topic+topics*seen[m.publisher])
		seen[m.publisher]++
		expect(m.body[31], byte(m.sequence%128))
		if m.sent != 0 {
			b.latencies[b.samples.Add(1)-1] = now() - m.sent
		}
		delivered++
	}
	b.delivered.Add(delivered)
}

func (b *broker) publish(publisher, count int) {
	for i := range count {
		m := message{i % topics, publisher, i, 0, [32]byte{31: byte(i % 128)}}
		if i%samplePeriod == 0 {
			m.sent = now()
		}
		b.published <- m
	}
}

func runBroker() {
	each := share(parameter("n"), publishers)
	b := &broker{published: make(chan message, queue), subscriptions: make(chan subscription),
		latencies: make([]time.Duration, share(each, samplePeriod)*publishers*audience)}
	var publishing, others sync.WaitGroup
	start()
	others.Go(b.route)
	for i := range topics * audience {
		wish := subscription{i % topics, make(chan message, queue)}
		others.Go(func() { b.readTopic(wish.topic, wish.inbox) })
		b.subscriptions <- wish
	}
	for i := range publishers {
		publishing.Go(func() { b.publish(i, each) })
	}
	publishing.Wait()
	close(b.published)
	others.Wait()
	finishProgram(each * publishers)
	expect(int(b.delivered.Load()), each*publishers*audience)
	reportP99(b.latencies[:b.samples.Load()])
}
