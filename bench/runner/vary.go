package main

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// mainThread is a parameter that every workload takes: see goro/harness.h.
const mainThread = "main_thread"

// variant is a copy of the row that differs in one way, which its name then shows.
func (r row) variant(difference string) row {
	r.name += " " + difference
	r.parameters = maps.Clone(r.parameters)
	return r
}

// along returns a row for each value of an axis such as "senders+receivers=10,1000".
func (r row) along(axis string) (rows []row, err error) {
	names, values, _ := strings.Cut(axis, "=")
	for text := range strings.SplitSeq(values, ",") {
		v := r.variant(names + "=" + text)
		for name := range strings.SplitSeq(names, "+") {
			if _, known := r.parameters[name]; !known && name != mainThread {
				return nil, fmt.Errorf("%s has no parameter %s to vary", r.name, name)
			}
			if v.parameters[name], err = strconv.Atoi(text); err != nil {
				return nil, fmt.Errorf("%s: the axis %q: %w", r.name, axis, err)
			}
		}
		rows = append(rows, v)
	}
	return rows, nil
}

// widen gives the rows of the wide table: each row that is not slow, the variants that rows ask
// for, and the first row of each workload once more against the shared library.
func widen(rows []row) (wide []row, err error) {
	add := func(r row) {
		r.goals = nil
		if !slices.ContainsFunc(wide, r.doesTheSameAs) {
			wide = append(wide, r)
		}
	}
	for _, r := range rows {
		if !r.slow {
			add(r)
		}
	}
	seen := map[string]bool{}
	for _, r := range rows {
		for _, axis := range r.axes {
			variants, err := r.along(axis)
			if err != nil {
				return nil, err
			}
			for _, v := range variants {
				add(v)
			}
		}
		if r.repeats() && !seen[r.workload] {
			seen[r.workload] = true
			v := r.variant("shared")
			v.shared = true
			add(v)
		}
	}
	return wide, nil
}

// repeats says that n only repeats an operation, so that any large n gives the same figure.
func (r row) repeats() bool {
	_, has := r.parameters["n"]
	return has && !r.fixed && !r.slow
}

func (r row) withCount(n int) row {
	r.parameters = maps.Clone(r.parameters)
	r.parameters["n"] = n
	return r
}

func (r row) doesTheSameAs(other row) bool {
	if r.workload != other.workload || r.shared != other.shared {
		return false
	}
	if r.repeats() {
		r, other = r.withCount(0), other.withCount(0)
	}
	return maps.Equal(r.parameters, other.parameters)
}

// leastCount keeps a short run from timing only the start of a crowd, or part of a buffer.
func (r row) leastCount() int {
	least := 100
	for _, name := range []string{"batch", "pending", "tasks", "waiters"} {
		least = max(least, r.parameters[name])
	}
	for _, name := range []string{"goroutines", "pairs", "senders", "receivers", "inputs", "cases", "capacity"} {
		least = max(least, 4*r.parameters[name])
	}
	return least
}
