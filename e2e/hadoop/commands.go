package hadoop

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Generous, since it only ends a command that hangs.
const commandTimeout = 10 * time.Minute

// Do runs one of the commands of Commands.java as the superuser, and returns its answer.
func (c *Cluster) Do(t testing.TB, command ...string) string {
	t.Helper()
	return must(c.ask(command...))(t)
}

func (c *Cluster) ask(command ...string) (string, error) {
	reply, err := c.exchange(strings.Join(command, "\t"))
	status, answer, _ := strings.Cut(reply, "\n")
	if err != nil || status != "ok" {
		log, _ := os.ReadFile(filepath.Join(c.Dir, "daemons.log"))
		return "", errors.Join(err, fmt.Errorf("%q: %s\n%s", command, answer, log[max(0, len(log)-6000):]))
	}
	return answer, nil
}

func (c *Cluster) exchange(request string) (string, error) {
	// A socket's path may have only 107 bytes, so it is reached through its directory's descriptor.
	dir, err := os.Open(c.Dir)
	if err != nil {
		return "", err
	}
	defer dir.Close()
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: fmt.Sprintf("/proc/self/fd/%d/commands", dir.Fd())})
	if err != nil {
		return "", err
	}
	defer conn.Close()
	_, err = io.WriteString(conn, request)
	if err := errors.Join(err, conn.CloseWrite(), conn.SetDeadline(time.Now().Add(commandTimeout))); err != nil {
		return "", err
	}
	reply, err := io.ReadAll(conn)
	return string(reply), err
}

// Freeze suspends every daemon until the test ends: connections are accepted, and nothing answers.
func (c *Cluster) Freeze(t testing.TB) {
	t.Helper()
	text := must(os.ReadFile(filepath.Join(c.Dir, "daemons.pid")))(t)
	pid := must(strconv.Atoi(strings.TrimSpace(string(text))))(t)
	check(t, syscall.Kill(pid, syscall.SIGSTOP))
	t.Cleanup(func() { check(t, syscall.Kill(pid, syscall.SIGCONT)) })
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return value
	}
}
