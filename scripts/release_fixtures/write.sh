#!/usr/bin/env bash
# write.sh COMMIT: has that commit's own code write the files that every later release must open.
set -euo pipefail

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
cd "$here/../.."
commit=$(git rev-parse --short=7 "${1:?name the commit that was released}")
out=$PWD/tests/data/releases/$commit
source=$(mktemp -d)
trap 'rm -rf "$source"' EXIT

git archive "$commit" otel_effects | tar -x -C "$source"
python=$PWD/.venv/bin/python
rm -rf "$out" && mkdir -p "$out" && cd "$out"
export PYTHONPATH=$source

cp "$here"/{settings.yaml,drill.toml} .
"$python" "$here/ledger.py" ledger.jsonl && rm -f .ledger.jsonl.lock
# Status 1 means that there are findings.
"$python" -m otel_effects check ledger.jsonl --json >check.jsonl || [ $? = 1 ]
"$python" -m otel_effects cases ledger.jsonl --json >cases.jsonl
"$python" -m otel_effects cases ledger.jsonl --out cases
"$python" -m otel_effects rules --settings settings.yaml -o rules.yml
