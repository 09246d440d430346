# Sourced by each suite's `make`. It works in a copy of the suite, so that tools leave nothing behind here.
#
#   capture CASE COMMAND...   save the command's output as fixtures/<runner>/CASE.log
#   keep FILE NAME            save a report as fixtures/<runner>/NAME
set -eu
suite=$(cd "$(dirname "$0")" && pwd)
fixtures="$suite/../../fixtures/$(basename "$suite")"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir -p "$fixtures"
cp -R "$suite/." "$scratch"
cd "$scratch"

# Paths become those of a GitHub Actions runner. TOOLS is the folder where the runner is installed, if it is not /usr.
scrub() {
    sed -e "s|$scratch|/home/runner/work/shop/shop|g" -e "s|${TOOLS:-/opt/tools}|/opt/tools|g" \
        -e "s|$HOME/|/home/runner/|g" -e "s|$(hostname)|runner|g"
}

capture() {
    name=$1
    shift
    { "$@" || true; } 2>&1 </dev/null | scrub >"$fixtures/$name.log"
}

keep() {
    scrub <"$1" >"$fixtures/$2"
}
