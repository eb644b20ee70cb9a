#!/bin/sh
# Usage: demo.sh BIN_DIR [terraform|tofu]
# Runs examples/demo, or the example that DEMO names, on the emulator.
# All that it writes goes into one temporary folder.
set -eu

bin=$(cd "$1" && pwd)
cli=${2:-$(command -v terraform || command -v tofu)} || {
  echo "The demo needs terraform or tofu on PATH. Where micromamba exists, 'make tools' fetches both." >&2
  exit 1
}

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 130' INT TERM

"$bin/terraform-provider-aksfleet" install "$work/mirror" >/dev/null
cat >"$work/cli.tfrc" <<SETTINGS
provider_installation {
  filesystem_mirror {
    path = "$work/mirror"
  }
}
SETTINGS
export TF_CLI_CONFIG_FILE="$work/cli.tfrc"
# Without this, OpenTofu makes a folder in the user's home.
export XDG_CONFIG_HOME="$work"
unset TF_PLUGIN_CACHE_DIR TF_DATA_DIR TF_WORKSPACE

mkdir "$work/demo"
example=$(dirname "$0")/../examples/${DEMO:-demo}
cp "$example"/*.tf "$example/scenario.toml" "$example/walkthrough.sh" "$work/demo"
set -- --scenario scenario.toml
[ "${DEMO:-}" != demo-hub ] || set -- --hub "$@"
cd "$work/demo"
"$bin/aksfleet-emulator" "$@" -- ./walkthrough.sh "${cli##*/}"
