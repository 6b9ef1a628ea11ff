package main

import (
	"fmt"
	"runtime"
	"strings"
	"sync"
	"time"
)

func init() {
	workloads["logs"] = runLogs
}

const pages, logQueue = 256, 128

type logLine struct {
	text   string
	readAt time.Duration // 0 unless its latency is sampled
}

type visit struct {
	page, status, bytes int
	readAt              time.Duration
}

func split(log string, lines chan<- logLine) {
	count := 0
	for text := range strings.Lines(log) {
		line := logLine{text: text}
		if count%samplePeriod == 0 {
			line.readAt = now()
		}
		count++
		lines <- line
	}
	close(lines)
}

func (line *logLine) numberAfter(marker byte) (number int) {
	next := strings.IndexByte(line.text, marker)
	if next < 0 {
		fail("a line is malformed")
	}
	for next++; next < len(line.text) && line.text[next] >= '0' && line.text[next] <= '9'; next++ {
		number = number*10 + int(line.text[next]-'0')
	}
	line.text = line.text[next:]
	return number
}

func parseInParallel(lines <-chan logLine, visits chan<- visit) {
	var parsers sync.WaitGroup
	for range parameter("parsers") {
		parsers.Go(func() {
			for line := range lines {
				visits <- visit{line.numberAfter('='), line.numberAfter(' '), line.numberAfter(' '), line.readAt}
			}
		})
	}
	parsers.Wait()
	close(visits)
}

func keepSuccesses(visits <-chan visit, successes chan<- visit) {
	for v := range visits {
		if v.status == 200 {
			successes <- v
		}
	}
	close(successes)
}

func makeLog(n int) (log string, served [pages]int) {
	var text strings.Builder
	random := uint64(1)
	for i := range n {
		random = work(random, 2)
		page, bytes, status := (random>>32)%pages, int(random>>48), 404
		if i%8 != 7 {
			status = 200
			served[page] += bytes
		}
		fmt.Fprintf(&text, "192.0.2.%d GET /article?id=%d %d %d\n", i%256, page, status, bytes)
	}
	return text.String(), served
}

func runLogs() {
	n := parameter("n")
	log, expected := makeLog(n)
	var served [pages]int
	latencies := make([]time.Duration, 0, share(n, samplePeriod))
	lines, visits, successes := make(chan logLine, logQueue), make(chan visit, logQueue), make(chan visit, logQueue)
	runtime.GC() // or the garbage of making the log would be collected on the clock
	start()
	go split(log, lines)
	go parseInParallel(lines, visits)
	go keepSuccesses(visits, successes)
	for v := range successes {
		served[v.page] += v.bytes
		if v.readAt != 0 {
			latencies = append(latencies, now()-v.readAt)
		}
	}
	finishProgram(n)
	expect(served, expected)
	reportP99(latencies)
}
