package main

import "os"

// Go cannot explore schedules, so it declines the row.
func init() {
	workloads["explore"] = func() { os.Exit(77) }
}
