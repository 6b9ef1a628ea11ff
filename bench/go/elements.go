package main

func init() {
	workloads["elements"] = elements
	workloads["typed_elements"] = elements
}

func passSignals(n, capacity int) {
	signals := make(chan struct{}, capacity)
	go func() {
		for range n {
			signals <- struct{}{}
		}
		close(signals)
	}()
	received := 0
	for range signals {
		received++
	}
	expect(received, n)
}

func pass[Element [1]byte | [4]byte | [8]byte | [24]byte | [64]byte | [512]byte | [4096]byte](n, capacity int) {
	values := make(chan Element, capacity)
	go func() {
		var element Element
		for i := range n {
			element[len(element)-1] = byte(i)
			values <- element
		}
		close(values)
	}()
	intact := 0
	for element := range values {
		if element[len(element)-1] == byte(intact) {
			intact++
		}
	}
	expect(intact, n)
}

func elements() {
	bySize := map[int]func(n, capacity int){
		0:    passSignals,
		1:    pass[[1]byte],
		4:    pass[[4]byte],
		8:    pass[[8]byte],
		24:   pass[[24]byte],
		64:   pass[[64]byte],
		512:  pass[[512]byte],
		4096: pass[[4096]byte],
	}
	n, size := parameter("n"), parameter("size")
	run, known := bySize[size]
	if !known {
		fail("there is no element of %d bytes", size)
	}
	start()
	run(n, parameter("capacity"))
	finish(n)
}
