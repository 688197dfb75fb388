#!/usr/bin/env bash
# The two steps of the GitHub Action. Inputs arrive as variables, and stay data.
set -euo pipefail

folder=$RUNNER_TEMP/ci-heal
export PATH=$folder/bin:$PATH

install() {
    # No token is set yet, so no build script can see one.
    if ! command -v ci-heal >/dev/null || ! command -v automate >/dev/null; then
        cd "$(dirname "$0")/.."
        for binary in ci-heal automate; do
            cargo install --quiet --locked --path "bins/$binary" --root "$folder" --target-dir "$folder/build"
        done
    fi
    # A machine of the user's own is not changed.
    if [ "${RUNNER_ENVIRONMENT-}" = github-hosted ] && ! command -v bwrap >/dev/null; then
        sudo apt-get update -qq
        sudo apt-get install -y -qq bubblewrap
        sudo sysctl -qe kernel.apparmor_restrict_unprivileged_userns=0
    fi
}

heal() {
    if ! [[ $INPUT_REPOSITORY =~ ^[A-Za-z0-9_.-]+/[A-Za-z0-9_.-]+$ && $INPUT_PULL_REQUEST =~ ^[0-9]*$ ]]; then
        echo "error: repository must be OWNER/REPO, and pull-request a number or nothing" >&2
        exit 2
    fi
    mkdir -p "$folder"
    CI_HEAL_HOME=$(mktemp -d "$folder/data.XXXXXX")
    export CI_HEAL_HOME CI_HEAL_CONFIG=$CI_HEAL_HOME/ci-heal.toml
    printf '%s\n' "$INPUT_CONFIG" >"$CI_HEAL_CONFIG"
    [[ $INPUT_CONFIG == *'[[repository]]'* ]] || printf '[[repository]]\nname = "%s"\npull_requests = false\n' "$INPUT_REPOSITORY" >>"$CI_HEAL_CONFIG"

    # Progress quotes logs, in which the runner would otherwise obey commands.
    local status=0 resume=$SRANDOM$SRANDOM$SRANDOM
    echo "::stop-commands::$resume"
    if [ -n "$INPUT_PULL_REQUEST" ]; then
        ci-heal run "$INPUT_REPOSITORY#$INPUT_PULL_REQUEST" --no-wait --unattended "--sandbox=$INPUT_SANDBOX" 2>&1 || status=$?
    else
        automate --once "--sandbox=$INPUT_SANDBOX" 2>&1 || status=$?
    fi
    echo "::$resume::"
    # Finding no fix is an answer, and no reason for one more red check.
    [[ $status == [034] ]] || exit "$status"

    local tasks
    tasks=$(ci-heal tasks list --json)
    echo "outcome=$(jq -r '.tasks[:1][] | .outcome // "pending"' <<<"$tasks")" >>"$GITHUB_OUTPUT"
    {
        printf '### ci-heal\n\n'
        # Indented, every line is code, and so none is markup.
        jq -r 'if .tasks == [] then "Nothing is red." else .tasks | reverse[] |
            "\(.pullRequest // .branch): \(.outcome // "pending")\n\(.message)\n\(.changedFiles | join("\n"))\n" end' <<<"$tasks" |
            tr -d '\r' | sed 's/^/    /'
    } >>"$GITHUB_STEP_SUMMARY"
}

case ${1-} in
install | heal) "$1" ;;
*) echo "usage: $0 install|heal" >&2 && exit 2 ;;
esac
