#!/usr/bin/env bash
# Runs clang-tidy, with the compiler's warnings as errors, on the given C++ files or on all of them.
set -euo pipefail
cd "$(dirname "$0")/.."

libraries=$(Rscript -e 'cat(paste("-isystem", c(R.home("include"),
  file.path(find.package(c("Rcpp", "RcppEigen")), "include"))))')
# The generated units include every source file, and read Eigen's headers once per folder.
[ $# -gt 0 ] || set -- src/units/*.cpp
# shellcheck disable=SC2086
printf '%s\n' "$@" | xargs -P "${JOBS:-1}" -I{} clang-tidy --quiet {} \
  --checks=-bugprone-suspicious-include -- \
  -std=c++17 -DNDEBUG -Isrc $libraries -Wall -Wextra -Wpedantic -Werror 2>&1 |
  { grep -v 'warnings\? generated' || true; }
