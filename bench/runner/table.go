package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const blank = "-"

// A table has fixed columns, so that each line can be printed as soon as it is measured.
type table struct {
	programs    []program
	nameWidth   int
	met, missed int
}

func newTable(programs []program, rows []row) *table {
	t := &table{programs: programs}
	for _, r := range rows {
		t.nameWidth = max(t.nameWidth, len(r.name))
	}
	return t
}

// cells is what one program puts on one line.
type cells struct{ value, ratio, cpu string }

func (t *table) printLine(name, procs, runs, unit string, columns []cells, goal, title string) {
	line := fmt.Sprintf("%-*s %2s %4s %-4s", t.nameWidth, name, procs, runs, unit)
	for i, c := range columns {
		line += fmt.Sprintf(" | %6s", c.value)
		if !t.programs[i].oneThread {
			line += fmt.Sprintf(" %4s", c.cpu)
		}
		if t.programs[i].peer {
			line += fmt.Sprintf(" %5s", c.ratio)
		}
	}
	fmt.Println(strings.TrimRight(fmt.Sprintf("%s | %-12s | %s", line, goal, title), " "))
}

func (t *table) printHeading() {
	var columns []cells
	for _, p := range t.programs {
		columns = append(columns, cells{p.title, "ratio", "CPU"})
	}
	t.printLine("row", "Ps", "runs", "unit", columns, "goal", "workload")
}

func (t *table) printRow(r row, procs, rounds int, outcomes []outcome) {
	figures := []figure{{}} // leaves a line on which to say that every program failed
	for _, o := range outcomes {
		if len(o.figures) > 0 {
			figures = o.figures
			break
		}
	}
	for i, f := range figures {
		var columns []cells
		for _, o := range outcomes {
			columns = append(columns, cellsFor(f, o, outcomes[0]))
		}
		title, verdict := r.title, ""
		if len(figures) > 1 {
			title += ": " + f.name
		}
		if i < len(r.goals) && r.goals[i].text != blank {
			verdict = fmt.Sprintf("%-5s %s", r.goals[i].text, t.judge(r.goals[i], f, outcomes))
		}
		t.printLine(r.name, strconv.Itoa(procs), strconv.Itoa(rounds), f.unit, columns, verdict, title)
	}
}

// judge says nothing of a ratio when Go was not measured.
func (t *table) judge(g goal, f figure, outcomes []outcome) string {
	ours, measured := outcomes[0].median(f.name)
	met := measured && ours < g.limit
	if measured && g.ratio > 0 {
		rival := slices.IndexFunc(t.programs, func(p program) bool { return p.title == knownPeers["go"].title })
		if rival < 0 || outcomes[rival].failure != nil {
			return ""
		}
		theirs, _ := outcomes[rival].median(f.name)
		met = theirs >= g.ratio*ours
	}
	if met {
		t.met++
		return "met"
	}
	t.missed++
	return "missed"
}

func (t *table) printSummary() {
	if t.met+t.missed > 0 {
		fmt.Printf("\nGoals met: %d of %d.\n", t.met, t.met+t.missed)
	}
}

func cellsFor(f figure, o, goro outcome) cells {
	c := cells{blank, blank, blank}
	if o.failure != nil {
		c.value = "FAILED"
	}
	if value, measured := o.median(f.name); measured {
		c.value = formatNumber(value)
		if ours, _ := goro.median(f.name); ours > 0 {
			c.ratio = formatNumber(value / ours)
		}
	}
	if cpu, measured := o.median(cpuFigure); measured {
		c.cpu = fmt.Sprintf("%.0f%%", cpu)
	}
	return c
}

// formatNumber keeps about three significant digits, and never uses an exponent.
func formatNumber(value float64) string {
	switch {
	case value >= 100:
		return fmt.Sprintf("%.0f", value)
	case value >= 10:
		return fmt.Sprintf("%.1f", value)
	case value >= 0.1:
		return fmt.Sprintf("%.2f", value)
	}
	return fmt.Sprintf("%.3f", value)
}
