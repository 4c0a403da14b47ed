#!/usr/bin/env bash
# Fills $1 with the root directories of three nodes: `2.17` and `2.28`, with real copies of those versions of glibc, and
# `host`, with this host's. Each has a shell, the core utilities, a name service of its own and a GPU driver. $2 is bwrap.
CONDA_OVERRIDE_GLIBC=2.17 conda "$1/userland" bash coreutils sed
for version in 2.17 2.28 host; do
  root=$1/$version
  mkdir -p "$root"/{etc,lib64,usr,opt/driver,sbin}
  if [ $version = host ]; then
    libc=$(ldd /bin/sh | grep -o '/\S*/libc\.so\.6')
    cp -L "$(ldd /bin/sh | grep -o '/\S*/ld-linux\S*')" "${libc%/*}"/lib{c.so.6,m.so.6,mvec.so.1,dl.so.2,pthread.so.0,rt.so.1,util.so.1,resolv.so.2} "$root/lib64"
    cp -L /sbin/ldconfig /usr/bin/getconf "$root/sbin"
    tar -cPf - "$(realpath "${libc%/*}/gconv")" /usr/lib/locale/C.* | tar -xf - -C "$root" 2>/dev/null
  else
    conda "$1/sysroot-$version" --no-deps sysroot_linux-64=$version
    sysroot=$1/sysroot-$version/x86_64-conda-linux-gnu/sysroot
    find "$sysroot/lib64" -maxdepth 1 -name '*.so.[0-9]' -exec cp -L {} "$root/lib64" \;
    cp "$sysroot/sbin/ldconfig" "$sysroot/usr/bin/getconf" "$root/sbin"
  fi
  cp -a "$1"/userland/{bin,lib} "$root/usr"
  rm -f "$root"/usr/lib/lib{stdc++,gomp,z,ssl,crypto}.*
  ln -s usr/bin "$root/bin"
  ln -sf bash "$root/usr/bin/sh"
  printf '#!/bin/sh\ntype -P "$@"\n' | install -m 755 /dev/stdin "$root/usr/bin/which" # R does not start without

  cc -shared -fPIC -nostdlib -x c - -o "$root/opt/driver/libcuda.so.1" -Wl,-soname,libcuda.so.1 <<<'int cuInit(void) { return 7; }'
  cc -shared -fPIC -nostdlib -x c - -o "$root/lib64/libnss_site.so.2" -Wl,-soname,libnss_site.so.2 <<'C'
#include <pwd.h>
int _nss_site_getpwuid_r(uid_t uid, struct passwd *user) {
  *user = (struct passwd){"from-directory", "x", uid, uid, "", "/home", "/bin/sh"};
  return uid == 777;
}
C
  printf 'passwd: files site\nhosts: files dns\n' >"$root/etc/nsswitch.conf"
  echo 'from-file:x:776:776::/home:/bin/sh' >"$root/etc/passwd"
  printf '127.0.0.1 localhost\n127.0.0.7 in-file.test\n' >"$root/etc/hosts"
  echo 'nameserver 127.0.0.1' >"$root/etc/resolv.conf"
  printf '/lib64\n/opt/driver\n' >"$root/etc/ld.so.conf"
  "$2" --unshare-user --bind "$root" / /sbin/ldconfig -i -X -f /etc/ld.so.conf -C /etc/ld.so.cache 2>/dev/null || [ -s "$root/etc/ld.so.cache" ]
done
rm -rf "$1"/userland "$1"/sysroot-*
