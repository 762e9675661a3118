# What every step starts with. The steps share one target folder and the same build settings.
set -euo pipefail
shopt -s inherit_errexit
cd "$(dirname "$0")/../.."

tools=$(realpath --canonicalize-missing "${OFFLOAD_TEST_TOOLS:-target/test-tools}")
target=$(realpath --canonicalize-missing "${CARGO_TARGET_DIR:-target}")
export OFFLOAD_TEST_TOOLS=$tools RUST_SRC_PATH=$tools/rust-src
export CARGO_TARGET_DIR=$target CARGO_PROFILE_DEV_DEBUG=line-tables-only

# NVIDIA, and AMD with warps of 64 and of 32.
gpus=sm_90,gfx942,gfx1100

# Shows a command and runs it. A test that hangs must not hang the whole run.
run() {
    echo "+ ${*//"$PWD/"/}" >&2
    timeout --foreground --verbose 30m "$@"
}

# As `run`, but a failure lets the step go on, and fails it at its end.
failures=0
check() {
    run "$@" && return
    echo "failed: ${*//"$PWD/"/}"
    ((++failures))
}
trap 'exit $(($? || failures))' EXIT

# Runs a cargo command, and fills `programs` with the executables that it built, by target name.
declare -A programs
build() {
    local built name path
    built=$(run "$@" --message-format=json-render-diagnostics |
        jq --raw-output 'select(.executable) | "\(.target.name) \(.executable)"')
    # shellcheck disable=SC2034 # The steps read it.
    while read -r name path; do programs[$name]=$path; done <<<"$built"
}

# Builds `cargo offload`, its tests and the stand-in drivers with the default compiler, just as the workspace's tests do.
# Later builds go to a folder of their own, so that they and those tests do not wait for each other's locks.
use_cargo_offload() {
    build cargo test --no-run --workspace --test cli
    cargo_offload=${programs[cargo-offload]} cli_tests=${programs[cli]} programs=()
    OFFLOAD_STAND_INS=$(tests/stand-ins/build)
    export OFFLOAD_STAND_INS CARGO_TARGET_DIR=$target/gpu
}

# build_suites SUITE...: one binary for each, which serves every device and every LLVM.
build_suites() {
    build "$cargo_offload" test --no-run --gpu "$gpus" "${@/#/--test=}"
}

on_cpu() {
    check env OFFLOAD_RT_DEVICE=cpu "$@"
}

# on_stand_in cuda|hsa LLVM_MAJOR PROGRAM...
on_stand_in() {
    OFFLOAD_RT_DEVICE=gpu check tests/stand-ins/run "$@"
}

# Options for a behaviour suite on each device: all its tests that can run there, but for the long ones.
# shellcheck disable=SC2034 # The steps read these.
for_cuda=(--include-ignored --skip=soak:: --skip=on_real_nvidia --skip=not_on_a_stand_in) for_hsa=("${for_cuda[@]}" --skip=on_nvidia)

# Options that leave out the tests which this machine cannot run. In CI none is, so that they fail.
unfit=()
leave_out() {
    [[ -z ${CI:-} ]] || return 0
    echo "left out: the tests named $1*, which need $2"
    unfit+=("--skip=$1")
}
find_unfit_tests() {
    ((EUID == 0)) || leave_out as_root root
    [[ -e $tools/llvm-24/run ]] || leave_out the_real_24 'LLVM 24'
    if /sbin/ldconfig --print-cache | grep --extended-regexp 'lib(cuda\.|hsa-runtime|LLVMOffload)' >/dev/null ||
        compgen -G '/usr/lib/llvm*/lib/libLLVMOffload.so*' >/dev/null || [[ -e /dev/kfd || -e /opt/rocm ]] ||
        [[ -e $(rustc --print sysroot)/lib/rustlib/src ]]; then
        leave_out on_a_bare_machine 'a machine without GPU drivers, liboffload and rust-src'
    fi
}

# Every PTX image in these programs assembles, and no image has an undefined symbol.
check_images() {
    OFFLOAD_TEST_PROGRAMS=$(IFS=: && echo "$*") check "$cli_tests" --quiet --ignored images::
}

# Switches to a toolchain that scripts/provide has fetched.
use_rust() {
    export PATH=$tools/rust-$1/bin:$PATH CARGO_TARGET_DIR=$target/rust-$1
    unset RUST_SRC_PATH
    run rustc --version
}

# Switches on in this cargo, and in those under it, what later ones do by default. One variable has had two names.
use_newest_layout() {
    export RUSTC_BOOTSTRAP=1 CARGO_TARGET_DIR=$CARGO_TARGET_DIR/newest-layout
    export CARGO_UNSTABLE_BUILD_DIR_NEW_LAYOUT=true
    export CARGO_UNSTABLE_NO_EMBED_METADATA=true CARGO_UNSTABLE_EMBED_METADATA=false
}

# Cargo ignores a variable that it does not know. So find a library in the new place, with its metadata apart.
check_newest_layout() {
    local rlib
    rlib=$(find "$CARGO_TARGET_DIR/offload" -path '*/build/libm/*/out/liblibm-*.rlib' -print -quit)
    check test "$(ar p "$rlib" lib.rmeta | wc -c)" -lt "$(($(wc -c <"${rlib%.rlib}.rmeta") / 10))"
}
