PYTHON ?= python3
UV := .tools/bin/uv
INSTALL := $(UV) pip install --quiet

.PHONY: demo test lint setup faults bench constraints

demo: .venv/.serve
	.venv/bin/mien demo

# With more tests than cores, PyTorch's threads would spend their time waiting for each other.
test: setup
	OMP_NUM_THREADS=1 .venv/bin/pytest -n 3 --dist loadfile

lint: .venv/.dev
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports --no-cache

setup: .venv/.dev .venv-rasa/.rasa

faults: .venv/.dev
	.venv/bin/pytest tests/stream/test_faults.py --long-faults --timeout 1800

bench: .venv/.dev
	.venv/bin/python -m benchmarks

constraints: | $(UV)
	$(UV) pip compile --quiet --universal --python-version 3.10 --no-header --no-annotate \
		--extra train --extra audio --group dev pyproject.toml -o constraints.txt

$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet 'uv>=0.14,<0.15'

.venv/bin/python: | $(UV)
	$(UV) venv --quiet --python .tools/bin/python .venv

# The demo needs no PyTorch, so it does not wait for it.
.venv/.serve: pyproject.toml constraints.txt | .venv/bin/python
	$(INSTALL) --python .venv -c constraints.txt -e '.[serve]'
	@touch $@

.venv/.dev: pyproject.toml constraints.txt | .venv/bin/python
	$(INSTALL) --python .venv -c constraints.txt -e '.[train,audio]' --group dev
	@touch $@ .venv/.serve

.venv-rasa/bin/python: | $(UV)
	$(UV) venv --quiet --python "$$(scripts/find-python-3.10)" .venv-rasa

.venv-rasa/.rasa: pyproject.toml | .venv-rasa/bin/python
	$(INSTALL) --python .venv-rasa -e '.[rasa]'
	@touch $@
