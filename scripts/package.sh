#!/bin/sh
# Usage: package.sh DIST_DIR
# Builds and zips this platform's provider, named as a registry wants it, and its emulator.
set -eu

mkdir -p "$1"
dist=$(cd "$1" && pwd)
cd "$(dirname "$0")/.."

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# musl is linked statically, so the Linux binaries start on Alpine too.
target=$(rustc --print host-tuple | sed 's/linux-gnu$/linux-musl/')
bin=${CARGO_TARGET_DIR:-target}/$target/release
for package in terraform-provider-aksfleet aksfleet-emulator; do
  cargo build --release --locked --target "$target" --package $package
done

# The provider knows its version and platform, and writes them into the path that it installs to.
"$bin/terraform-provider-aksfleet" install "$work" >/dev/null
provider=$(find "$work" -type f)
platform=$(basename "$(dirname "$provider")")
version=$(basename "$(dirname "$(dirname "$provider")")")
case $platform in
windows_*) emulator=$bin/aksfleet-emulator.exe ;;
*) emulator=$bin/aksfleet-emulator ;;
esac

notices=$work/notices
mkdir "$notices"
cp LICENSE "$notices"
cp "$(rustc --print sysroot)/share/doc/rust/COPYRIGHT-library.html" "$notices/NOTICES-rust.html"
case $platform in
linux_*) cp /usr/share/doc/musl/copyright "$notices/NOTICES-musl.txt" ;;
esac
cargo install --quiet --locked --debug --root .tools/cargo --features cli cargo-about@0.9.3

archive() {
  .tools/cargo/bin/cargo-about generate --locked --fail --config scripts/notices.toml \
    --manifest-path "$2" --target "$target" --output-file "$notices/NOTICES-crates.txt" scripts/notices.hbs
  zip --quiet --junk-paths -9 -X "$work/archive.zip" "$3" "$notices"/*
  mv "$work/archive.zip" "$dist/${1}_${version}_$platform.zip"
}
archive terraform-provider-aksfleet Cargo.toml "$provider"
archive aksfleet-emulator emulator/Cargo.toml "$emulator"
