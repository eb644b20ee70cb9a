#!/bin/sh
# Builds the binaries that a release holds. On Linux they are static, so that they start on Alpine.
set -eu
cd "$(dirname "$0")/.."

# These flags reach only the last crate, so the rest is shared with `make build`.
if [ "$(uname -s)" = Linux ]; then
  set -- -C target-feature=+crt-static -C 'link-args=-Wall -Werror scripts/builtin-nss.c -l:libc.a'
fi

for package in terraform-provider-aksfleet aksfleet-emulator; do
  cargo rustc --release --locked --package $package --bin $package -- "$@"
done
