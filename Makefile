# Every target installs what it needs into .venv and Voltloom's cache folder.

PYTHON ?= python$(shell cat .python-version)
BIN := $(CURDIR)/.venv/bin
FOLDERS := program model engines sched hdl flow cosim

.PHONY: demo test lint style types imports view tools clean

demo: tools
	$(BIN)/voltloom verify ieee14 --plot build/demo.png

test: .venv/installed
	$(BIN)/voltloom tools install --all
	$(BIN)/pytest -n auto --dist worksteal

lint: style types imports

style: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

types: view
	cd build/view && $(BIN)/mypy --config-file ../../pyproject.toml -p voltloom

imports: view
	cd build/view && $(BIN)/lint-imports ../../pyproject.toml --no-cache

# mypy and import-linter cannot follow setup.cfg's mapping, so link the folders as they install.
view: .venv/installed
	@mkdir -p build/view/voltloom
	@find -L build/view/voltloom -maxdepth 1 -type l -delete
	@ln -sfn $(abspath $(wildcard app/*.py) app/report $(FOLDERS)) build/view/voltloom/

tools: .venv/installed
	$(BIN)/voltloom tools install

.venv/installed: setup.cfg
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --editable ".[test,lint]"
	touch $@

clean:
	rm -rf build .venv *.egg-info
