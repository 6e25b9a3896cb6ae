package report

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/internal/task"
)

const hostile = `</div></details></text></svg><script>window.ran = true</script><img src="missing.png" onerror="window.ran = true">` +
	`<style>body{display:none}</style>{{.}}&amp;`

func TestPageInBrowser(t *testing.T) {
	b := startBrowser(t)
	source := ambiguousAge(100)
	long := strings.Repeat("a_long_name_without_a_break", 5)
	dir := imported(t, source, []string{hostile, long, "replies"},
		leans(0.9, "a"), leans(0.1, "b"), func(task.Item) string { return hostile + "\x1b[2J\u202e" })
	_, page := build(t, dir, Options{Items: 20})
	file := filepath.Join(t.TempDir(), "report.html")
	if err := os.WriteFile(file, []byte(page), 0o666); err != nil {
		t.Fatal(err)
	}
	b.open((&url.URL{Scheme: "file", Path: file}).String())

	b.want("the style to apply", `getComputedStyle(document.querySelector(".verdict")).borderLeftWidth == "6px"`)
	b.want("a closed item", `!document.querySelector(".item .exact").checkVisibility()`)
	b.click(".item > summary")
	b.want("the item to open", `document.querySelector(".item .exact").checkVisibility()`)
	b.want("the reply as text", `document.querySelectorAll(".item .exact")[2].innerText == `+quote(hostile+`\x1b[2J\u202e`))
	b.want("the name as text", `document.querySelector(".tile.above code").innerText == `+quote(hostile))
	b.want("no markup from either", `!window.ran && !document.images.length && document.scripts.length == 1 && document.styleSheets.length == 1`)

	b.click("#filter")
	id := b.eval(`document.querySelectorAll(".item .id")[3].textContent`)
	b.call("Input.insertText", `{"text": `+id+`}`, nil)
	b.want("the filter to keep only matches", `{ const shown = [...document.querySelectorAll(".item")].filter((e) => e.checkVisibility());
		shown.length > 0 && shown.length < 20 && shown.every((e) => e.textContent.includes(`+id+`)) }`)

	for _, width := range []int{1280, 360} {
		b.call("Emulation.setDeviceMetricsOverride", fmt.Sprintf(`{"width": %d, "height": 720, "deviceScaleFactor": 1, "mobile": false}`, width), nil)
		b.want("no sideways scrolling", `document.documentElement.scrollWidth <= innerWidth`)
		b.want("one drawing of the forest plot", `[...document.querySelectorAll("#forest svg")].filter((e) => e.checkVisibility()).length == 1`)
	}

	if requests := b.seen("Network.requestWillBeSent"); len(requests) != 1 {
		t.Errorf("want a request for the page alone, got %s", requests)
	}
	if errors := b.seen("Log.entryAdded", "Runtime.consoleAPICalled", "Runtime.exceptionThrown"); errors != nil {
		t.Errorf("the console has %s", errors)
	}
	b.want("the policy to stop a script that does get in",
		`document.body.append(Object.assign(document.createElement("script"), {text: "window.ran = true"})); !window.ran`)
}
