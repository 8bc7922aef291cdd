# A thin front for CMake.
BUILD ?= build
JOBS ?= $(shell nproc)

.PHONY: all demo test benchmark lint configure clean

all: configure
	cmake --build $(BUILD) -j $(JOBS) --target product

demo benchmark: all
	cmake --build $(BUILD) -j $(JOBS) --target $@

test: configure
	cmake --build $(BUILD) -j $(JOBS)
	ctest --test-dir $(BUILD) -j $(JOBS) --output-on-failure

lint: all
	tools/lint $(BUILD)

configure:
	@tools/install-packages
	cmake -S . -B $(BUILD) -G Ninja $(CMAKE_FLAGS)

clean:
	rm -rf $(BUILD)
