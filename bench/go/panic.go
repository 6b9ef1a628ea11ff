package main

func init() {
	workloads["deferred"] = deferred
	workloads["recovery"] = recovery
}

//go:noinline
func countOne(calls *int) {
	*calls++
}

//go:noinline
func countOnLeaving(calls *int) {
	defer countOne(calls)
	*calls++
}

func deferred() {
	n, calls := parameter("n"), 0
	start()
	for range n {
		countOnLeaving(&calls)
	}
	finish(n)
	expect(calls, 2*n)
}

//go:noinline
func attempt(calls *int, panics bool) {
	*calls++
	if panics {
		panic("on purpose")
	}
}

func tryAttempt(calls *int, panics bool) (cause any) {
	defer func() { cause = recover() }()
	attempt(calls, panics)
	return nil
}

func recovery() {
	n, panics, calls, recovered := parameter("n"), parameter("panics") != 0, 0, 0
	start()
	for range n {
		if tryAttempt(&calls, panics) != nil {
			recovered++
		}
	}
	finish(n)
	expect(calls, n)
	if !panics {
		n = 0
	}
	expect(recovered, n)
}
