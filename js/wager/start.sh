#!/usr/bin/env bash
# Serves the page, on a simulated chain unless VITE_WAGER_SERVER names an Electrum server.
# Arguments go to Vite, such as `--port 8000`.
set -euo pipefail
cd "$(dirname "$0")/.."
[ -d node_modules ] || npm ci --no-audit --no-fund
if [ ! -f dist/index.js ]; then
    tools=$(bash scripts/tools.sh)
    PATH=$tools:$PATH npm run build
fi
exec node_modules/.bin/vite wager "$@"
