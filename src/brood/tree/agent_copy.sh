#!/bin/sh
# The remote half of agent_copy.c: sh -c SCRIPT PROGRAM BUILD MACHINE ARGUMENT...
# With no ARGUMENT it receives a copy from stdin. Otherwise it runs this build of brood with them.
#
# The build joins these lines into one, which any login shell must pass on unharmed. So each ends
# with a separator, and none has a single quote, a backslash or an exclamation mark.
# shellcheck disable=SC2317,SC3065,SC3067 # functions are called by name; every sh has -k and -O
program=$0 build=$1 machine=$2 own=libexec/brood;
shift 2;

# A cleaner of /tmp may have removed single files.
has_build() {
    read -r id <"$1/$own/build-id" && [ "$id" = "$build" ] &&
        while read -r _ file; do [ -e "$1/$file" ] || return; done <"$1/$own/SHA256SUMS";
} 2>/dev/null;
is_ours() {
    [ -h "$1" ] && return 1;
    [ -O "$1" ];
};
# In a folder such as /tmp, another user may have put something at the same path on this host.
is_shared() {
    [ -k "$1" ] && return;
    [ -O "$1" ] && return 1;
    [ -w "$1" ];
};
has_safe_path() {
    entry=$program;
    while [ -n "${entry%/*}" ]; do
        is_shared "${entry%/*}" && { is_ours "$entry" || return; };
        entry=${entry%/*};
    done;
};
holds_build() { is_ours "$cache" && has_build "$cache/$build"; };
can_hold_programs() {
    (umask 077 && mkdir -p "$cache") && is_ours "$cache" && touch "$cache/.test" &&
        chmod u+x "$cache/.test" && [ -x "$cache/.test" ];
} 2>/dev/null;
find_cache() {
    for cache in "${XDG_CACHE_HOME:-${HOME:-/dev/null}/.cache}/brood/builds" "${TMPDIR:-/tmp}/brood-builds-${USER:-$LOGNAME}" "/tmp/brood-builds-${USER:-$LOGNAME}"; do
        "$1" && return;
    done;
};
fail() {
    echo "$1" >&2;
    exit 127;
};

receive() {
    umask 077;
    incoming=$(mktemp -d "$cache/incoming.XXXXXX") && cd "$incoming" || exit;
    trap remove_incoming EXIT;
    tar -xmof - || exit;
    echo "$build  $own/SHA256SUMS" | cat - $own/SHA256SUMS | sha256sum -c >/dev/null 2>&1 ||
        fail "the copy does not match its hash";
    /bin/sh $own/install-copy "$cache" "$build";
};

# Only one of those who share a cache asks. The others do after 5 s, in case that one was killed.
await_copy() {
    round=0 asked=;
    until has_build "$cache/$build"; do
        if [ -z "$asked" ] && { mkdir "$cache/asked.$build" 2>/dev/null || [ $round = 100 ]; }; then
            asked=yes;
            echo "brood-needs-copy ${SLURMD_NODENAME-}" >&2;
        fi;
        # This ends the wait once nobody listens.
        echo >&2 || leave;
        round=$((round + 1));
        sleep 0.05;
    done;
};
stop_asking() { [ -z "$asked" ] || rmdir "$cache/asked.$build" 2>/dev/null; };
# A second signal would cut the clean-up short.
leave() {
    trap "" HUP INT PIPE TERM;
    exit 143;
};
remove_incoming() { rm -rf "$incoming"; };

if [ $# -gt 0 ]; then
    has_safe_path && has_build "${program%/bin/*}" && exec "$program" "$@";
    find_cache holds_build && exec "$cache/$build/bin/brood" "$@";
    if [ "$(uname -m)" = "$machine" ]; then :; elif has_safe_path && [ -x "$program" ]; then exec "$program" "$@"; else
        fail "this build is for $machine, and the host needs one for $(uname -m) as $program";
    fi;
fi;
find_cache can_hold_programs || fail "no folder there can hold a copy of $program";
trap leave HUP INT PIPE TERM;
if [ $# = 0 ]; then
    receive;
    exit;
fi;
trap stop_asking EXIT;
await_copy;
stop_asking;
exec "$cache/$build/bin/brood" "$@";
