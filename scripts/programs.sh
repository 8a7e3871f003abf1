#!/usr/bin/env bash
# Puts the programs that the tests run into .cache/bin. It writes only under .cache, and a program that it cannot get
# is reported and no error: its tests skip.
#
#   PROMETHEUS_FROM=go  builds the Prometheus of docker-compose.yml in place of unpacking Debian's (slower).
set -uo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=$root/.cache
bin=$cache/bin
prometheus_from=${PROMETHEUS_FROM:-debian}
prometheus_module=github.com/prometheus/prometheus@v0.316.0
# Its module holds the built web pages. That of v0.35.0 does not, and cannot be compiled without them.
alertmanager_module=github.com/prometheus/alertmanager@v0.31.1

case $prometheus_from in
debian | go) ;;
*) echo "PROMETHEUS_FROM is '$prometheus_from'; use debian or go" >&2 && exit 2 ;;
esac
mkdir -p "$bin" "$cache/stamps" "$cache/logs" || exit 1

need() {
    command -v "$1" >/dev/null || { echo "$1 is not installed" && return 1; }
}

# Unoptimised code compiles much sooner, and is fast enough for tests.
go_build() {
    need go || return 1
    GOMODCACHE=$cache/go/mod GOCACHE=$cache/go/build GOBIN=$stage CGO_ENABLED=0 \
        go "$1" -modcacherw -buildvcs=false -trimpath -ldflags='-s -w' -gcflags='all=-N -l -dwarf=false' "${@:2}"
}

# Lists of our own, so that neither root nor a prior `apt-get update` is needed.
unpack_debian() {
    need apt-get && need dpkg-deb || return 1
    mkdir -p "$stage/lists/partial"
    # The system's update hooks would write outside the cache.
    printf '#clear APT::Update::%s;\n' Pre-Invoke Post-Invoke Post-Invoke-Success >apt.conf
    local apt=(apt-get -qq -c apt.conf -o "Dir::State::Lists=$stage/lists" -o "Dir::Cache=$stage")
    "${apt[@]}" update && "${apt[@]}" download prometheus || return 1
    # Later releases of Debian give promtool a package of its own.
    "${apt[@]}" download promtool 2>/dev/null
    for package in ./*.deb; do dpkg-deb -x "$package" unpacked || return 1; done
    mv unpacked/usr/bin/prometheus unpacked/usr/bin/promtool . || return 1
    printf 'groups: [{name: g, rules: [{alert: A, expr: up, keep_firing_for: 1m}]}]\n' >rules.yml
    ./promtool check rules rules.yml || { echo "the rules need Prometheus 2.42 or later" && return 1; }
}

# The rule tests spend their time in Prometheus's own packages, which run twice as fast when optimised.
build_prometheus() {
    local program packages=()
    for program in "$@"; do packages+=("${prometheus_module/@//cmd/$program@}"); done
    go_build install -tags=remove_all_sd -gcflags="${prometheus_module%@*}/...=-dwarf=false" "${packages[@]}"
}

get_prometheus() {
    if [ "$prometheus_from" = debian ] && unpack_debian; then return 0; fi
    rm -f prometheus promtool
    build_prometheus prometheus promtool
}

# The rule tests run on Debian's Prometheus 2 and on this.
get_promtool3() {
    build_prometheus promtool && mv promtool promtool3
}

# Debian's Alertmanager reads its templates from /usr/share, so it does not start unless it is installed.
get_alertmanager() {
    go_build install "${alertmanager_module/@//cmd/alertmanager@}" "${alertmanager_module/@//cmd/amtool@}"
}

get_collector() {
    (cd "$root/scripts/collector" && go_build build -o "$stage/otelcol" .)
}

get_compose() {
    if docker compose version >/dev/null 2>&1; then
        printf '#!/bin/sh\nexec docker compose "$@"\n' >docker-compose && chmod +x docker-compose
        return
    fi
    need micromamba || { echo "neither docker compose nor micromamba is installed" && return 1; }
    # micromamba lists every environment that it makes in the home folder.
    HOME=$stage micromamba create -qy -r "$stage/mamba" -p "$stage/env" -c conda-forge docker-compose=5.5.1 &&
        cp -L env/bin/docker-compose .
}

# provide NAME VERSION PROGRAM...: runs get_NAME in an empty folder, unless that version is already there.
provide() {
    local name=$1 version=$2 stamp=$cache/stamps/$1 log=$cache/logs/$1.log stage program current=yes
    shift 2
    [ "$(cat "$stamp" 2>/dev/null)" = "$version" ] || current=no
    for program in "$@"; do [ -x "$bin/$program" ] || current=no; done
    [ $current = yes ] && return

    echo "Getting $*"
    stage=$(mktemp -d "$cache/stage.XXXXXX") || return
    if (cd "$stage" && "get_$name" && mv -f "$@" "$bin/") >"$log" 2>&1; then
        echo "$version" >"$stamp"
    else
        echo "Could not get $*: $(tail -n 1 "$log") (see $log). Tests use one on PATH, or skip." >&2
    fi
    rm -rf "$stage"
}

provide prometheus "$prometheus_from $prometheus_module" prometheus promtool
provide promtool3 "$prometheus_module" promtool3
provide compose 5 docker-compose
provide alertmanager "$alertmanager_module" alertmanager amtool
provide collector "$(cat "$root"/scripts/collector/{main.go,go.mod,go.sum} | cksum)" otelcol
exit 0
