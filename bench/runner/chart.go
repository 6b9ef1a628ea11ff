package main

import (
	"cmp"
	"errors"
	"fmt"
	"html"
	"math"
	"os"
	"runtime"
	"slices"
	"strings"
)

// The chart has a band for each figure that has a goal against Go, and in it a bar for each
// GOMAXPROCS. A bar starts at Go's level, so a loss points left.
const (
	chartWidth          = 900
	plotLeft, plotRight = 350.0, 800.0
	plotTop             = 92.0
	barHeight, bandGap  = 9.0, 9.0
	columnWidth         = 44.0 // of the figures on the right
)

// It paints its own background, since a page's theme need not be the one that the browser prefers.
const chartStyle = `<style>
text { font: 12px system-ui, "DejaVu Sans", sans-serif; fill: #1f2328 }
.title { font-size: 15px; font-weight: bold } .end { text-anchor: end } .middle { text-anchor: middle }
.page { fill: #ffffff } .stripe { fill: #808890; opacity: 0.09 } .behind { fill: #cf222e; opacity: 0.08 }
.grid { stroke: #808890; opacity: 0.35 } .level { stroke: #1f2328 } .goal { stroke: #1f2328; stroke-width: 3 }
.note { fill: #59636e } .missed { fill: #cf222e; font-weight: bold }
@media (prefers-color-scheme: dark) {
  .page { fill: #0d1117 } text { fill: #e6edf3 } .level, .goal { stroke: #e6edf3 }
  .note { fill: #9198a1 } .missed { fill: #ff7b72 } .behind { opacity: 0.16 }
}
</style>`

var barColours = []string{"#2f81f7", "#e08a00", "#1a9e77", "#a371f7"}

type chart struct {
	svg       strings.Builder
	procs     []int
	low, high float64 // the ends of the axis, as powers of two
}

func (c *chart) x(ratio float64) float64 {
	return plotLeft + (plotRight-plotLeft)*(math.Log2(ratio)-c.low)/(c.high-c.low)
}

func (c *chart) bandHeight() float64 {
	return barHeight*float64(len(c.procs)) + bandGap
}

func (c *chart) columnRight(series int) float64 {
	return plotRight + columnWidth*float64(series+1)
}

func (c *chart) text(class string, x, y float64, text string) {
	fmt.Fprintf(&c.svg, "<text class=%q x=\"%.1f\" y=\"%.1f\">%s</text>\n", class, x, y, html.EscapeString(text))
}

func (c *chart) box(attribute, value string, x, y, width, height float64) {
	fmt.Fprintf(&c.svg, "<rect %s=%q x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\"/>\n",
		attribute, value, x, y, width, height)
}

func (c *chart) upright(class string, x, top, bottom float64) {
	fmt.Fprintf(&c.svg, "<path class=%q d=\"M%.1f %.1fV%.1f\"/>\n", class, x, top, bottom)
}

func (c *chart) drawHeading() {
	c.text("title", 16, 26, "How many times better goro does than Go")
	c.text("note", 16, 44, fmt.Sprintf("Medians on %d CPUs, against %s. Log scale; a bar that points left is a loss.",
		runtime.NumCPU(), runtime.Version()))
	x := 16.0
	for series, procs := range c.procs {
		c.box("fill", barColours[series%len(barColours)], x, 55, 18, barHeight)
		c.text("", x+24, 64, fmt.Sprintf("GOMAXPROCS=%d", procs))
		c.text("note end", c.columnRight(series), plotTop-6, fmt.Sprintf("%d P", procs))
		x += 145
	}
	c.upright("goal", x, 52, 67)
	c.text("", x+8, 64, "goal")
	c.text("missed", x+56, 64, "goal missed")
}

func (c *chart) drawAxis(bottom float64) {
	c.box("class", "behind", plotLeft, plotTop, c.x(1)-plotLeft, bottom-plotTop)
	for power := c.low; power <= c.high; power++ {
		x, class, label := c.x(math.Exp2(power)), "grid", fmt.Sprintf("%g×", math.Exp2(power))
		if power == 0 {
			class, label = "level", "Go"
		} else if power < 0 {
			label = fmt.Sprintf("1/%g", math.Exp2(-power))
		}
		c.upright(class, x, plotTop, bottom)
		c.text("note middle", x, plotTop-6, label)
		c.text("note middle", x, bottom+16, label)
	}
}

func (c *chart) drawBand(band []line, top float64) {
	baseline := top + c.bandHeight()/2 + 4
	c.text("end", plotLeft-10, baseline, band[0].title)
	for _, l := range band {
		series := slices.Index(c.procs, l.procs)
		left, right := min(c.x(1), c.x(l.ratio)), max(c.x(1), c.x(l.ratio))
		c.box("fill", barColours[series%len(barColours)], left, top+bandGap/2+barHeight*float64(series),
			max(right-left, 1), barHeight-1)
		c.text("end "+string(l.verdict), c.columnRight(series), baseline, formatNumber(l.ratio))
	}
	c.upright("goal", c.x(band[0].goal.ratio), top+2, top+c.bandHeight()-2)
}

// bandsOf gathers the lines of each figure, with the highest goal first.
func bandsOf(lines []line) (bands [][]line) {
	for _, l := range lines {
		if l.goal.ratio == 0 || l.ratio == 0 {
			continue
		}
		i := slices.IndexFunc(bands, func(band []line) bool {
			return band[0].row.name == l.row.name && band[0].title == l.title
		})
		if i < 0 {
			i, bands = len(bands), append(bands, nil)
		}
		bands[i] = append(bands[i], l)
	}
	slices.SortStableFunc(bands, func(a, b []line) int { return cmp.Compare(b[0].goal.ratio, a[0].goal.ratio) })
	return bands
}

var errNothingToChart = errors.New("no chart: no row that has a goal was measured beside Go")

func writeChart(path string, lines []line, procs []int) error {
	bands := bandsOf(lines)
	if len(bands) == 0 {
		return errNothingToChart
	}
	c := chart{procs: procs, low: -1, high: 1}
	for _, l := range slices.Concat(bands...) {
		c.low = min(c.low, math.Floor(math.Log2(l.ratio)))
		c.high = max(c.high, math.Ceil(math.Log2(max(l.ratio, l.goal.ratio))))
	}
	bottom := plotTop + c.bandHeight()*float64(len(bands))
	width, height := max(chartWidth, c.columnRight(len(procs)-1)+12), bottom+28
	fmt.Fprintf(&c.svg, `<svg xmlns="http://www.w3.org/2000/svg" role="img" width="%g" height="%g" viewBox="0 0 %[1]g %[2]g">`,
		width, height)
	fmt.Fprintf(&c.svg, "\n<title>goro's ratio to Go, beside each goal</title>\n%s\n", chartStyle)
	c.box("class", "page", 0, 0, width, height)
	c.drawHeading()
	c.drawAxis(bottom)
	for i, band := range bands {
		top := plotTop + c.bandHeight()*float64(i)
		if i%2 == 0 {
			c.box("class", "stripe", 0, top, width, c.bandHeight())
		}
		c.drawBand(band, top)
	}
	return os.WriteFile(path, []byte(c.svg.String()+"</svg>\n"), 0o666)
}
