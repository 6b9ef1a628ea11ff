// The runner times each row of the benchmark in goro and in its peers, and prints a table.
// Every run is a fresh process, and the programs take turns so that drift affects all alike.
package main

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"os"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"time"
)

type options struct {
	filter   *regexp.Regexp
	goals    bool
	list     bool
	rounds   int
	procs    []int
	scale    float64
	settings []string
	peers    []string
	timeout  time.Duration
}

func parseOptions() (options, error) {
	o := options{filter: regexp.MustCompile(""), procs: []int{1, 2}}
	flag.Func("run", "run only the rows whose names match this `regexp`", func(text string) (err error) {
		o.filter, err = regexp.Compile(text)
		return err
	})
	flag.Func("procs", "`list` of GOMAXPROCS values (default 1,2)", func(text string) error {
		o.procs = nil
		for field := range strings.SplitSeq(text, ",") {
			procs, err := strconv.Atoi(field)
			if err != nil || procs < 1 {
				return fmt.Errorf("%q is not a positive number", field)
			}
			o.procs = append(o.procs, procs)
		}
		return nil
	})
	flag.Func("set", "override a parameter in the rows that have it, as `name=value`", func(text string) error {
		o.settings = append(o.settings, text)
		return nil
	})
	peers := flag.String("peers", "go,fiber", "`list` of what to run beside goro; may be empty")
	flag.BoolVar(&o.goals, "goals", false, "run only the rows that have a goal")
	flag.BoolVar(&o.list, "list", false, "print the commands of each row, and run nothing")
	flag.IntVar(&o.rounds, "rounds", 0, "runs of each program for each row (default 3; 1 for slow rows and those without a goal)")
	flag.Float64Var(&o.scale, "scale", 1, "multiply each row's parameter n by this")
	flag.DurationVar(&o.timeout, "timeout", time.Minute, "fail a run that takes longer than this")
	flag.Parse()

	o.peers = strings.FieldsFunc(*peers, func(r rune) bool { return r == ',' })
	switch {
	case flag.NArg() > 0:
		return o, fmt.Errorf("unexpected argument %q: choose rows with -run", flag.Arg(0))
	case o.rounds < 0:
		return o, errors.New("-rounds must not be negative")
	case !(o.scale > 0) || math.IsInf(o.scale, 0):
		return o, errors.New("-scale must be a positive number")
	}
	return o, nil
}

// roundsFor keeps a whole run to a few minutes, unless the user has chosen.
func (o options) roundsFor(r row) int {
	switch {
	case o.rounds > 0:
		return o.rounds
	case r.slow || r.goals == nil:
		return 1
	}
	return 3
}

func run() error {
	o, err := parseOptions()
	if err != nil {
		return err
	}
	programs, err := findPrograms(o.peers)
	if err != nil {
		return err
	}
	rows, err := chooseRows(programs[0], o)
	if err != nil {
		return err
	}
	if o.list {
		for _, r := range rows {
			fmt.Printf("%s: %s\n", r.name, r.title)
			for _, p := range programs {
				fmt.Println("   ", strings.Join(p.commandLine(r), " "))
			}
		}
		return nil
	}

	fmt.Printf("Medians on %d CPUs, with %s. A ratio is the peer's figure over goro's:\n",
		runtime.NumCPU(), runtime.Version())
	fmt.Print("above 1, goro is ahead. Times are for one operation. A CPU of 100% is one busy core.\n\n")
	table := newTable(programs, rows)
	table.printHeading()
	var failures []error
	for _, r := range rows {
		for _, procs := range o.procs {
			outcomes := measure(programs, r, procs, o)
			table.printRow(r, procs, o.roundsFor(r), outcomes)
			for _, outcome := range outcomes {
				failures = append(failures, outcome.failure)
			}
		}
	}
	table.printSummary()
	return errors.Join(failures...)
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}
