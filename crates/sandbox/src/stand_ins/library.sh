# shellcheck shell=sh
# What the stand-ins share.

installed=$CI_HEAL_KIT/installed
active=$CI_HEAL_KIT/active

# Ends as a shell does when a program is not there, naming what to install.
missing() {
    echo "ci-heal: missing: $*" >&2
    exit 127
}

# Tells the host that something else ran than the job asked for.
note() {
    echo "$*" >>"$CI_HEAL_KIT/notes"
}

# Prints the name under which a Rust toolchain is installed, or that of the nearest one.
rust_toolchain() {
    name=${1%%-x86_64*}
    name=${name%%-aarch64*}
    case $name in nightly*) nearest=nightly ;; *) nearest=stable ;; esac
    for candidate in "$name" "$nearest" default; do
        if [ -d "$installed/rust/$candidate" ]; then
            [ "$candidate" = "$name" ] || note "rust $candidate in place of $name"
            echo "$candidate"
            return
        fi
    done
    missing "Rust. Install it with rustup."
}

current_rust_toolchain() {
    rust_toolchain "${RUSTUP_TOOLCHAIN:-$(cat "$active/rust-default" 2>/dev/null || echo default)}"
}

# make_venv PYTHON FOLDER. An interpreter that is started through a link would take the link's folder for its own.
make_venv() {
    "$(readlink -f "$1")" -I "$CI_HEAL_KIT/make_venv.py" "$2"
}
