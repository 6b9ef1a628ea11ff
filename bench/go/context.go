package main

import (
	"context"
	"sync"
	"time"
)

func init() {
	workloads["context"] = contextCancel
	workloads["context_tree"] = contextTree
	workloads["context_value"] = contextValue
	workloads["context_hook"] = contextHook
}

func contextCancel() {
	goroutines, timeout := parameter("goroutines"), parameter("timeout") != 0
	each := share(parameter("n"), goroutines)
	parent := context.Background()
	if parameter("parent") != 0 {
		var cancel context.CancelFunc
		parent, cancel = context.WithCancel(parent)
		defer cancel()
	}
	var group sync.WaitGroup
	start()
	for range goroutines {
		group.Go(func() {
			cancelled := 0
			for range each {
				var ctx context.Context
				var cancel context.CancelFunc
				if timeout {
					ctx, cancel = context.WithTimeout(parent, time.Minute)
				} else {
					ctx, cancel = context.WithCancel(parent)
				}
				cancel()
				if ctx.Err() == context.Canceled {
					cancelled++
				}
			}
			expect(cancelled, each)
		})
	}
	group.Wait()
	finish(each * goroutines)
}

func contextTree() {
	n, cancelled := parameter("n"), 0
	nodes := make([]context.Context, n)
	start()
	root, cancel := context.WithCancel(context.Background())
	nodes[0] = root
	for i := 1; i < n; i++ {
		child, byTheRoot := context.WithCancel(nodes[(i-1)/10])
		nodes[i], _ = child, byTheRoot
	}
	cancel()
	for _, node := range nodes {
		if node.Err() == context.Canceled {
			cancelled++
		}
	}
	finish(n)
	expect(cancelled, n)
}

func contextValue() {
	type outerKey struct{}
	type innerKey struct{}
	n, sum, one := parameter("n"), 0, 1
	parent, cancel := context.WithCancel(context.WithValue(context.Background(), outerKey{}, &one))
	defer cancel()
	start()
	for range n {
		if ctx := context.WithValue(parent, innerKey{}, &one); ctx.Err() == nil {
			sum += *ctx.Value(outerKey{}).(*int)
		}
	}
	finish(n)
	expect(sum, n)
}

func contextHook() {
	n, stopped := parameter("n"), 0
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	start()
	for range n {
		if context.AfterFunc(ctx, func() { fail("a stopped hook ran") })() {
			stopped++
		}
	}
	finish(n)
	expect(stopped, n)
}
