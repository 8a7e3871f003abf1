# Each target sets up what it needs, inside .venv and .cache.
.PHONY: demo test test-quick test-full test-sdks lint golden model release-fixtures eval coverage bench fuzz monitoring screenshots pins dev

# Many tests start a process, which would otherwise compile all that it imports.
unexport PYTHONDONTWRITEBYTECODE

PYTEST = -m pytest -q -n 2 --dist loadfile

demo:
	@[ -x .cache/demo/bin/otel-effects ] || { python3 -m venv .cache/demo && .cache/demo/bin/pip install -q -e .; }
	@.cache/demo/bin/python -m otel_effects demo

test: test-full test-sdks

# One or two minutes, with no Go, Node, browser or database.
test-quick: dev
	.venv/bin/python $(PYTEST) --quick

test-full: dev
	scripts/programs.sh
	.venv/bin/python $(PYTEST)

# With only the runtime dependencies, on the oldest and newest Python and SDK, and beside Logfire.
test-sdks:
	scripts/venv.sh .cache/oldest 3.10 -r requirements/oldest.txt
	.cache/oldest/bin/python $(PYTEST) --core
	scripts/venv.sh .cache/newest 3.13 --upgrade -r requirements/newest.txt
	.cache/newest/bin/python $(PYTEST) --core
	scripts/venv.sh .cache/logfire 3.12 -r requirements/logfire.txt
	.cache/logfire/bin/python $(PYTEST) --core tests/processor
	.cache/logfire/bin/python -m pytest -q tests/processor/beside_logfire.py

lint: dev
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

coverage: dev
	scripts/programs.sh
	.venv/bin/coverage erase
	-.venv/bin/coverage run $(PYTEST)
	.venv/bin/coverage combine -q
	.venv/bin/coverage report

# Rewrites tests/data/golden. Read the difference before you commit it.
golden: dev
	.venv/bin/python -m pytest -q tests/golden --update-golden

# Rebuilds the claim reader's weights, where their sentences have changed.
model:
	scripts/venv.sh .cache/train 3.11 -r requirements/train.txt
	OMP_NUM_THREADS=1 .cache/train/bin/python -m scripts.train_claims

# make release-fixtures COMMIT=...
release-fixtures: dev
	scripts/release_fixtures/write.sh $(COMMIT)

# make eval, or make eval TURNS="FILE..." for your own labelled turns. With MISSES=1 it lists each wrong answer.
eval: dev
	@.venv/bin/python benchmarks/accuracy.py $(if $(MISSES),--misses) $(TURNS)

bench: dev
	.venv/bin/python benchmarks/cost.py
	.venv/bin/python benchmarks/history_cost.py
	.venv/bin/python benchmarks/commands.py
	.venv/bin/python benchmarks/scaling.py
	.venv/bin/python benchmarks/memory.py
	.venv/bin/python benchmarks/soak.py
	.venv/bin/python benchmarks/server_soak.py

fuzz: dev
	scripts/venv.sh .cache/atheris 3.11 atheris
	for target in otlp-bytes otlp-values export-values results claims inputs tables; do .cache/atheris/bin/python benchmarks/fuzz.py $$target 120 || exit; done

monitoring: dev
	.venv/bin/python -m scripts.build_dashboards
	.venv/bin/otel-effects dashboards
	.venv/bin/otel-effects rules -o collector-config/prometheus/rules.yml
	.venv/bin/otel-effects rules -o collector-config/prometheus/alertmanager.yml \
		--alertmanager http://notifications:8080/page http://notifications:8080/ticket
	.venv/bin/otel-effects init --schema -o docs/reference/otel-effects.schema.json --force

# Draws each state of the dashboards into .cache/screenshots, and the README's pictures. It needs Node 20 and Chromium.
screenshots: dev
	scripts/programs.sh
	.venv/bin/python -m scripts.preview
	.venv/bin/python -m scripts.report_screenshot

pins:
	uv pip compile requirements/dev.in --universal --python-version 3.11 --no-annotate --no-header -o requirements/dev.txt

dev:
	scripts/venv.sh .venv 3.11 -r requirements/dev.txt
