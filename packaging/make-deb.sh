#!/usr/bin/env bash
# Usage: make-deb.sh BUILD_DIRECTORY OUTPUT_DIRECTORY
# Packs a built weir as a .deb, and prints its path.
set -euo pipefail
umask 022
here=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
build=$(readlink -f "$1")
output=$(readlink -f "$2")

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
tree=$work/debian/weir

DESTDIR=$tree cmake --install "$build" --prefix /usr --strip >/dev/null
gzip -9n "$tree/usr/share/man/man1/weir.1"
mv "$tree/usr/share/doc/weir/LICENSE" "$tree/usr/share/doc/weir/copyright"
install -D -m 644 "$here/config.yaml" "$tree/etc/weir/config.yaml"
install -D -m 600 "$here/environment" "$tree/etc/default/weir"
install -D -m 755 -t "$tree/DEBIAN" "$here"/debian/{postinst,prerm,postrm}
printf '%s\n' /etc/weir/config.yaml /etc/default/weir >"$tree/DEBIAN/conffiles"
(cd "$tree" && find usr -type f -exec md5sum {} + >DEBIAN/md5sums)

version=$("$build/weir" --version | cut -d' ' -f2)
architecture=$(dpkg --print-architecture)
touch debian/control # dpkg-shlibdeps insists on one.
libraries=$(dpkg-shlibdeps -O "$tree/usr/bin/weir" | sed 's/^shlibs:Depends=//')
cat >"$tree/DEBIAN/control" <<END
Package: weir
Version: $version
Architecture: $architecture
Maintainer: ${DEBFULLNAME:-Local build} <${DEBEMAIL:-root@localhost}>
Installed-Size: $(du -sk "$tree" | cut -f1)
Depends: $libraries, adduser, ca-certificates, tzdata
Suggests: postgresql, redis-server
Section: net
Priority: optional
Description: LLM gateway for rate limits, quotas and load shedding
 weir stands between callers and LLM providers. It holds what each call may
 cost before sending it, and records every charge once in a durable ledger.
END

package=$output/weir_${version}_$architecture.deb
dpkg-deb --root-owner-group -Zzstd -z9 --build "$tree" "$package" >/dev/null
echo "$package"
