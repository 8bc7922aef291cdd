# A thin front for CMake.
BUILD ?= build
JOBS ?= $(shell nproc)

.PHONY: all demo test benchmark benchmark-python python lint configure configure-python clean

all: configure
	cmake --build $(BUILD) -j $(JOBS) --target product

demo benchmark: all
	cmake --build $(BUILD) -j $(JOBS) --target $@

python: configure-python
	cmake --build $(BUILD) -j $(JOBS) --target product lanewise_python

test: $(if $(findstring SANITIZE,$(CMAKE_FLAGS)),configure,configure-python)
	cmake --build $(BUILD) -j $(JOBS)
	ctest --test-dir $(BUILD) -j $(JOBS) --output-on-failure

benchmark-python: python
	PYTHONPATH=$(BUILD)/python $(BUILD)/venv/bin/python tools/benchmark/python.py
	tools/python-environment $(BUILD)/venv 'triton==3.9.*'
	PYTHONPATH=$(BUILD)/python $(BUILD)/venv/bin/python tools/benchmark/workloads.py

lint: python
	tools/lint $(BUILD)

configure:
	@tools/install-packages
	cmake -S . -B $(BUILD) -G Ninja $(CMAKE_FLAGS)

configure-python:
	@tools/install-packages
	tools/python-environment $(BUILD)/venv
	cmake -S . -B $(BUILD) -G Ninja -DLANEWISE_PYTHON=$(abspath $(BUILD))/venv/bin/python $(CMAKE_FLAGS)

clean:
	rm -rf $(BUILD)
