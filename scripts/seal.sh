#!/bin/sh
# Usage: seal.sh DIST_DIR VERSION
# Adds the manifest and the checksums to the archives of every platform. With GPG_FINGERPRINT set,
# signs the checksums with that key.
set -eu

version=$2
"$(dirname "$0")/check-signing-key.sh"
cp "$(dirname "$0")/../terraform-registry-manifest.json" "$1/terraform-provider-aksfleet_${version}_manifest.json"
cd "$1"

# A registry reads every entry of the provider's list as a provider, so the emulator has its own.
for name in "terraform-provider-aksfleet_$version" "aksfleet-emulator_$version"; do
  sums=${name}_SHA256SUMS
  rm -f "$sums" "$sums.sig"
  ls -- "$name"_*.zip >/dev/null # stops a release whose tag is not the version that was built
  lines=$(shasum --algorithm 256 "$name"_*)
  echo "$lines" >"$sums"
  if [ -n "${GPG_FINGERPRINT:-}" ]; then
    gpg --batch --local-user "$GPG_FINGERPRINT" --output "$sums.sig" --detach-sign "$sums"
  fi
done
ls -1 -- *_"$version"_*
