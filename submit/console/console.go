// Package console owns stderr: the format of messages, colour, and progress bars.
package console

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/rs/zerolog"
	"golang.org/x/term"

	"sparkship/internal/environ"
	"sparkship/internal/redact"
	"sparkship/submit/advice"
)

// A Console writes our messages. It is safe for concurrent use.
type Console struct {
	// Log takes every message; secret-looking text is masked on the way out.
	Log zerolog.Logger

	out              io.Writer
	terminal, colour bool
	json             bool

	mu  sync.Mutex
	bar *Progress
}

// New returns a console on stderr that shows information, warnings and errors.
func New(vars environ.Vars) *Console {
	terminal := term.IsTerminal(int(os.Stderr.Fd())) && vars.Get("TERM") != "dumb"
	c := &Console{out: os.Stderr, terminal: terminal, colour: terminal && vars.Get("NO_COLOR") == ""}
	c.Configure(zerolog.InfoLevel, false)
	return c
}

// Configure applies the log settings. Call it before Log is handed to anyone.
func (c *Console) Configure(level zerolog.Level, asJSON bool) {
	c.json = asJSON
	c.Log = zerolog.New(c).Level(level)
	if asJSON {
		c.Log = c.Log.With().Timestamp().Logger()
	}
}

// Watched reports whether a person is there to see progress.
func (c *Console) Watched() bool {
	return c.terminal && !c.json && c.Log.GetLevel() <= zerolog.InfoLevel
}

// Phase starts the line that ends a phase. Unwatched, it is detail for the debug level.
func (c *Console) Phase() *zerolog.Event {
	if c.Watched() {
		return c.Log.Info()
	}
	return c.Log.Debug()
}

// Fail reports the error that ends the run, with its hint.
func (c *Console) Fail(err error) { report(c.Log.Error(), err) }

// Warn reports trouble that does not end the run, with its hint.
func (c *Console) Warn(err error) { report(c.Log.Warn(), err) }

// Notify warns of each of envpack's notices, on one line.
func (c *Console) Notify(notices ...error) {
	for _, notice := range notices {
		c.Log.Warn().Msg(OneLine(notice))
	}
}

// OneLine joins an error and its hint.
func OneLine(err error) string { return strings.TrimSuffix(err.Error()+"; "+advice.For(err), "; ") }

func report(event *zerolog.Event, err error) {
	if fix := advice.For(err); fix != "" {
		event = event.Str("hint", fix)
	}
	event.Msg(err.Error())
}

// Write takes one of zerolog's events.
func (c *Console) Write(event []byte) (int, error) {
	var fields map[string]any
	decoder := json.NewDecoder(bytes.NewReader(event))
	decoder.UseNumber()
	if err := decoder.Decode(&fields); err != nil {
		return 0, err
	}
	for key, value := range fields {
		if text, ok := value.(string); ok {
			fields[key] = redact.URLs(text)
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.bar.clear()
	if c.json {
		return len(event), json.NewEncoder(c.out).Encode(fields)
	}
	_, err := io.WriteString(c.out, c.format(fields))
	return len(event), err
}

// format writes the program's name, the message, then any further lines and the hint, indented.
func (c *Console) format(fields map[string]any) string {
	take := func(key string) string {
		text, _ := fields[key].(string)
		delete(fields, key)
		return text
	}
	level, message, hint := take("level"), take("message"), take("hint")
	if cause := take("error"); cause != "" {
		message += ": " + cause
	}
	if level != "info" { // An information line is whole; its fields are for JSON.
		for _, key := range slices.Sorted(maps.Keys(fields)) {
			message += fmt.Sprintf(" %s=%v", key, fields[key])
		}
	}
	label := map[string]string{
		"error": c.paint("1;31", "error: "), "warn": c.paint("1;33", "warning: "), "debug": c.paint("2", "debug: "),
	}[level]
	text := c.paint("2", "sparkship: ") + label + strings.ReplaceAll(strings.TrimSpace(message), "\n", "\n  ") + "\n"
	if hint != "" {
		text += "  " + c.paint("1;36", "hint: ") + hint + "\n"
	}
	return text
}

func (c *Console) paint(style, text string) string {
	if !c.colour {
		return text
	}
	return "\x1b[" + style + "m" + text + "\x1b[0m"
}

// Files counts files.
func Files(count int) string {
	if count == 1 {
		return "1 file"
	}
	return strconv.Itoa(count) + " files"
}
