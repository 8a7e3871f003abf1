"""Rebuilds each model whose sentences have changed. With --all, rebuilds every one."""

import argparse
import gzip
import json
from pathlib import Path
from typing import Any

from otel_effects._classify.claims.models import ENGLISH, OTHER
from scripts.train_claims.examples import LABELS, WEIGHTS, Line, digest_of, languages, lines_of, sources
from scripts.train_claims.fit import fit

# These keep all the weights under 3 MB.
_MOST_FEATURES = {"replies": 28_000, "requests": 3_500, "languages": 24_000}
_ENGLISH_FACTOR = 2


def trained(name: str, paths: list[Path]) -> dict[str, Any]:
    if name == "languages":
        lines = [Line(path.parent.name, line.sentences[:2]) for path in paths for line in lines_of(path)]
        return fit(lines, [*languages(), OTHER], _MOST_FEATURES[name], in_order=False)
    language, _, kind = name.rpartition("-")
    most = _MOST_FEATURES[kind] * (_ENGLISH_FACTOR if language == ENGLISH else 1)
    return fit([line for path in paths for line in lines_of(path)], LABELS[kind], most, in_order=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all", action="store_true")
    rebuilds_all = parser.parse_args().all
    for name, paths in sources().items():
        target, digest = WEIGHTS / f"{name}.json.gz", digest_of(paths)
        if rebuilds_all or not target.exists() or json.loads(gzip.decompress(target.read_bytes()))["digest"] != digest:
            stored = json.dumps({"digest": digest, **trained(name, paths)}, ensure_ascii=False, separators=(",", ":"))
            target.write_bytes(gzip.compress(stored.encode(), mtime=0))
            print(f"{name}: {target.stat().st_size // 1000} kB", flush=True)


if __name__ == "__main__":
    main()
