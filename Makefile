# Short names for the usual steps. CMake does the building; CMAKE_FLAGS is passed on to it.
BUILD ?= build
JOBS ?= $(shell nproc)
# Debian's own, which sees the pytest that apt installs.
PYTHON ?= /usr/bin/python3
MPICC ?= mpicc.openmpi
MAKEFLAGS += --no-print-directory

.PHONY: all demo test lint clean

all:
	cmake -S . -B $(BUILD) $(CMAKE_FLAGS)
	cmake --build $(BUILD) --parallel $(JOBS)

demo:
	scripts/install-packages build demo
	$(MAKE) all $(BUILD)/examples/manager $(BUILD)/examples/worker
	cd $(BUILD)/examples && ../brood run --simulate-hosts 2 --usize 4 --label -n 1 ./manager

test:
	scripts/install-packages build demo test
	scripts/install-conda-packages openmpi5 mpich5 mvapich impi pmix6
	$(MAKE) all CMAKE_FLAGS="-DBROOD_TESTS=ON $(CMAKE_FLAGS)"
	cd $(BUILD) && ctest --output-on-failure --no-tests=error --parallel $(JOBS)
	BROOD_BUILD=$(BUILD) $(PYTHON) -m pytest $(PYTEST_FLAGS)

lint:
	scripts/install-packages build demo lint
	scripts/install-conda-packages lint
	$(MAKE) all CMAKE_FLAGS="-DBROOD_TESTS=ON $(CMAKE_FLAGS)"
	scripts/lint $(BUILD)

clean:
	rm -rf $(BUILD)

$(BUILD)/examples/%: examples/%.c
	mkdir -p $(@D)
	$(MPICC) -o $@ $<
