package hadoop

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"sparkship/e2e/testbed"
)

// Realm is the KDC's.
const Realm = "BED.TEST"

// KDC is an MIT key distribution centre.
type KDC struct {
	// Config is its krb5.conf, and Bin holds kinit and klist.
	Config, Bin string

	dir, serviceKeytab string
}

// ClosedAddress returns a port on loopback at which nothing listens. It lies below those that the kernel hands out, so
// no other server or client takes it meanwhile.
func ClosedAddress(t testing.TB) string {
	t.Helper()
	var listener net.Listener
	var err error
	for range 100 {
		if listener, err = net.Listen("tcp", fmt.Sprint("127.0.0.1:", 20_000+rand.IntN(12_000))); err == nil {
			break
		}
	}
	check(t, err)
	check(t, listener.Close())
	return listener.Addr().String()
}

// StartKDC runs a KDC until the test ends.
func StartKDC(t testing.TB) *KDC {
	t.Helper()
	dir := t.TempDir()
	k := &KDC{Config: filepath.Join(dir, "krb5.conf"), Bin: filepath.Join(testbed.Tool(t, "krb5"), "bin"), dir: dir}
	address := ClosedAddress(t)
	check(t, os.WriteFile(k.Config, fmt.Appendf(nil, `[libdefaults]
default_realm = %[1]s
dns_lookup_kdc = false
dns_lookup_realm = false
rdns = false
udp_preference_limit = 1
[realms]
%[1]s = {
kdc = %[2]s
}
`, Realm, address), 0o600))
	check(t, os.WriteFile(filepath.Join(dir, "kdc.conf"), fmt.Appendf(nil, `[kdcdefaults]
kdc_listen = %[2]s
kdc_tcp_listen = %[2]s
[realms]
%[1]s = {
database_name = %[3]s/principals
key_stash_file = %[3]s/stash
default_principal_flags = +preauth
}
`, Realm, address, dir), 0o600))
	run(t, k.command("../sbin/kdb5_util", "create", "-s", "-P", "test"))
	k.serviceKeytab = k.Keytab(t, "hdfs/localhost", "HTTP/localhost")
	server := k.command("../sbin/krb5kdc", "-n")
	server.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	check(t, server.Start())
	t.Cleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	})
	for start := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		if conn, err := net.Dial("tcp", address); err == nil {
			check(t, conn.Close())
			return k
		} else if time.Since(start) > time.Minute {
			t.Fatalf("the KDC did not start: %v", err)
		}
	}
}

func (k *KDC) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(k.Bin, name), args...)
	cmd.Env = []string{"KRB5_CONFIG=" + k.Config, "KRB5_KDC_PROFILE=" + filepath.Join(k.dir, "kdc.conf")}
	return cmd
}

// Keytab makes the principals that are new, and returns a file with the keys of all.
func (k *KDC) Keytab(t testing.TB, principals ...string) string {
	t.Helper()
	file := filepath.Join(must(os.MkdirTemp(k.dir, "keys"))(t), "keytab")
	admin := k.command("../sbin/kadmin.local", "-p", "admin")
	var script strings.Builder
	for _, principal := range principals {
		fmt.Fprintf(&script, "addprinc -randkey %s\nktadd -norandkey -k %s %[1]s\n", principal, file)
	}
	admin.Stdin = strings.NewReader(script.String())
	run(t, admin)
	return file
}

// Kinit puts a ticket with that lifetime, such as 1h, into a cache, named as for KRB5CCNAME.
func (k *KDC) Kinit(t testing.TB, principal, cache, lifetime string) {
	t.Helper()
	run(t, k.command("kinit", "-l", lifetime, "-c", cache, "-kt", k.Keytab(t, principal), principal))
}
