#!/usr/bin/env bash
# Builds detpick with GCC's sanitizers and Eigen's assertions, in a temporary library, and tests it.
#   tools/sanitize.sh address [FILTER]   AddressSanitizer and UBSan
#   tools/sanitize.sh thread [FILTER]    ThreadSanitizer
# FILTER is a regular expression for the test files. Any report fails the run.
set -euo pipefail
cd "$(dirname "$0")/.."

case "${1:-}" in
  address) sanitizers=address,undefined runtime=libasan.so ;;
  thread) sanitizers=thread runtime=libtsan.so ;;
  *) echo "Usage: $0 address|thread [FILTER]" >&2; exit 2 ;;
esac

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch/detpick" "$scratch/library"
git ls-files -z --cached --others --exclude-standard | xargs -0 cp --parents -t "$scratch/detpick"
cat >"$scratch/Makevars" <<END
CXX17 = ${CXX:-g++} -fsanitize=$sanitizers -fno-sanitize-recover=all
CXX17FLAGS = -O1 -g1 -fno-omit-frame-pointer -UNDEBUG -D_GLIBCXX_ASSERTIONS -w
END
R_MAKEVARS_USER="$scratch/Makevars" MAKEFLAGS="-j$(nproc)" \
  R CMD INSTALL --no-test-load -l "$scratch/library" "$scratch/detpick" >/dev/null

# R itself is not instrumented. It leaks by design, the threads of OpenBLAS would look like races,
# and cli keeps a timer thread alive across forks.
export ASAN_OPTIONS=detect_leaks=0 TSAN_OPTIONS=halt_on_error=1:die_after_fork=0
export OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 R_LIBS="$scratch/library:${R_LIBS:-}" NOT_CRAN=true
preload="$(g++ -print-file-name=$runtime):$(g++ -print-file-name=libstdc++.so)"
cd "$scratch/detpick"
# ThreadSanitizer needs fixed addresses.
R CMD setarch -R env LD_PRELOAD="$preload" "$(R RHOME)/bin/exec/R" --no-echo --no-save \
  -e "testthat::test_local(filter='${2:-.}',load_package='installed',reporter='summary')"
