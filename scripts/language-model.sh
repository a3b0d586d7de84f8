# Lints and builds the language models, for check-gpt2 and check-llama.
#
#   source language-model.sh PROGRAM [--download | --h100]
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
export CARGO_TARGET_DIR=$root/target/examples
model=$CARGO_TARGET_DIR/models/$1
program=$CARGO_TARGET_DIR/release/$1
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$root/examples/language_model"

fail() {
    echo "error: $*" >&2
    exit 1
}

# continues PROMPT TEXT [ARGUMENT..]: standard output must be TEXT, and nothing else.
continues() {
    local said
    said=$("${wrapper[@]}" "$program" "$1" "${@:3}" 2>"$scratch/stderr") || fail "it failed: $(cat "$scratch/stderr")"
    [[ $said == "$2" ]] || fail "it wrote '$said', not '$2'"
}

# refuses PATTERN [ARGUMENT..]: it must fail with that message, and write no text.
refuses() {
    local said status=0
    said=$("$program" "${@:2}" 2>&1 >"$scratch/stdout") || status=$?
    [[ $status == 1 && ! -s $scratch/stdout && $said == "error: "$1 ]] ||
        fail "wanted '$1', and got status $status and '$said'"
}

wrapper=()
case ${2-} in
    "") features=(--no-default-features) ;;
    --download) features=() ;;
    --h100)
        features=(--no-default-features --features cuda)
        export VX_TEST_DRIVER_CARD=h100_sxm VX_TEST_DRIVER_DEVICES=1
        wrapper=("$root/scripts/with-test-driver")
        ;;
    *) fail "usage: $0 [--download | --h100]" ;;
esac

cargo fmt --check --package gpt2 --package language-model --package llama --package llama-kernels
# `cargo clippy` would go through all the dependencies a second time.
"${wrapper[@]}" env RUSTC_WORKSPACE_WRAPPER=clippy-driver CLIPPY_ARGS=-Dwarnings \
    cargo build --locked --release --workspace "${features[@]}"

# fetch REPOSITORY FILE..
fetch() {
    local file
    mkdir -p "$model"
    for file in "${@:2}"; do
        [[ -f $model/$file ]] && continue
        curl --fail --silent --show-error --location --retry 3 --output "$model/partial" \
            "${HF_ENDPOINT:-https://huggingface.co}/$1/resolve/main/$file"
        mv "$model/partial" "$model/$file"
    done
}
