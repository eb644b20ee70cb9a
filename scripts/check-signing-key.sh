#!/bin/sh
# Fails if GPG_FINGERPRINT names a key whose signatures a provider registry would refuse.
set -eu
[ -n "${GPG_FINGERPRINT:-}" ] || exit 0

keys=$(gpg --batch --with-colons --list-secret-keys -- "$GPG_FINGERPRINT")
# Field 4 is the algorithm, where 1 and 3 are RSA and 17 is DSA. A subkey counts if it can sign.
other=$(echo "$keys" | awk -F : '
  ($1 == "sec" || $1 == "ssb" && $12 ~ /s/ && $2 !~ /[er]/) && $4 !~ /^(1|3|17)$/ { print $17; exit }')
if [ -n "$other" ]; then
  echo "The key $GPG_FINGERPRINT signs with $other, and the Terraform Registry accepts only RSA and DSA keys." \
    "Make one with: gpg --quick-generate-key NAME rsa4096" >&2
  exit 1
fi
