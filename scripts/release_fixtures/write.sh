#!/usr/bin/env bash
# write.sh COMMIT: has that commit's own code write what every later release must still open and run.
set -euo pipefail

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
cd "$here/../.."
commit=$(git rev-parse --short=7 "${1:?name the commit that was released}")
out=$PWD/tests/data/releases/$commit
source=$(mktemp -d)
trap 'rm -rf "$source"' EXIT

git archive "$commit" | tar -x -C "$source"
python=$PWD/.venv/bin/python
rm -rf "$out" && mkdir -p "$out"
# Packed, so that no search and no formatter takes them for today's files.
git archive -o "$out/shipped.tar.gz" "$commit" README.md docs examples dashboards collector-config ':!docs/images'
git grep -hP '^(__)?version(__)? = "' "$commit" pyproject.toml otel_effects | cut -d'"' -f2 >"$out/version.txt"
cd "$out"
export PYTHONPATH=$source LANGSMITH_TRACING=false LOGFIRE_SEND_TO_LOGFIRE=false

"$python" "$here/interface.py" >interface.json
"$python" "$here/programs.py" "$source" >programs.json

cp "$here"/{settings.yaml,drill.toml} .
"$python" "$here/ledger.py" ledger.jsonl && rm -f .ledger.jsonl.lock
# Status 1 means that there are findings.
"$python" -m otel_effects check ledger.jsonl --json >check.jsonl || [ $? = 1 ]
"$python" -m otel_effects cases ledger.jsonl --json >cases.jsonl
"$python" -m otel_effects cases ledger.jsonl --out cases
"$python" -m otel_effects rules --settings settings.yaml -o rules.yml
