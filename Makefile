# A thin layer over CMake. `make` builds build/berth and `make install` installs it; the other targets
# first install what they need.
JOBS ?= $(shell nproc)
PYTHON ?= /usr/bin/python3
IMAGE ?= localhost/berth:$(shell sed -n 's/^appVersion: //p' deploy/chart/Chart.yaml)
# The tests mostly wait, so there is one more process than there are cores.
PYTEST = env BERTH=build/sanitize/berth $(PYTHON) -m pytest \
	--dist loadfile --durations=10 -n $$(($(JOBS) < 4 ? $(JOBS) + 1 : 4))
SEEDS ?= 100000
FUZZ_SECONDS ?= 600
FUZZ_CORPUS ?= build/fuzz/corpus
MAKEFLAGS += --no-print-directory

.PHONY: all demo install uninstall package image manifest test test-daemons test-files lint fuzz \
	sim sim-bugs faults churn bench gpu-check sanitize clean

all:
	@cmake -S . -B build --log-level=WARNING
	@cmake --build build --parallel $(JOBS)

# Warnings and errors go to stderr, and still show.
demo:
	@scripts/setup build >/dev/null
	@echo 'Building build/berth. The first time takes a minute or two.'
	@$(MAKE) all >/dev/null
	@scripts/demo build/berth examples/demo

# Under $(DESTDIR)$(PREFIX).
install uninstall: export PREFIX ?= /usr/local
install: all
	@scripts/install build

uninstall:
	@scripts/install --remove

# The .deb, the tarball and their checksums.
package:
	@scripts/setup build
	@$(MAKE) all
	@scripts/package build build/dist

image:
	@scripts/setup build
	@$(MAKE) all
	@scripts/image build '$(IMAGE)' build/berth-image.tar

# After a change to the chart or to its CRD.
manifest:
	$(PYTHON) scripts/chart_schema.py >deploy/chart/values.schema.json
	scripts/manifest >deploy/berth.yaml

test:
	@scripts/setup test
	@$(MAKE) sanitize
	cd build/sanitize && ctest --output-on-failure --parallel $(JOBS)
	@$(MAKE) --jobs 2 --keep-going test-daemons test-files

test-daemons:
	$(PYTEST) tests/node # apart, since these move their process to a network of its own
	$(PYTEST) tests/support tests/limiter tests/cluster

# These only compute, in the time that the others spend waiting. The longest, with its release
# build, starts first.
test-files:
	nice $(PYTEST) -n $(JOBS) tests/package tests/cli tests/browser tests/docs

lint:
	@scripts/setup lint
	@$(MAKE) sanitize
	scripts/lint

# FUZZ_SECONDS for each of FUZZ_TARGETS, going on from what earlier runs left in FUZZ_CORPUS.
fuzz:
	@scripts/setup fuzz
	@CC=clang CXX=clang++ cmake -S . -B build/fuzz --log-level=WARNING \
		-DBERTH_SANITIZE=ON -DBERTH_FUZZ=ON
	@cmake --build build/fuzz --parallel $(JOBS) --target fuzz
	scripts/fuzz $(FUZZ_SECONDS) '$(FUZZ_CORPUS)' $(FUZZ_TARGETS)

# The fault simulation, on an optimised build.
sim:
	@scripts/setup test
	@cmake -S . -B build/sim --log-level=WARNING -DBERTH_TESTS=ON
	@cmake --build build/sim --parallel $(JOBS) --target sim
	BERTH_SEEDS=$(SEEDS) build/sim/tests/sim/sim

# Puts real bugs back, one at a time, and fails unless the simulation catches each.
sim-bugs:
	@scripts/setup test
	$(PYTHON) tests/sim/bugs.py build/sim-bugs

# Faults on a real control plane under load.
faults:
	@scripts/setup test
	@$(MAKE) all
	$(PYTHON) -m pytest -n 2 tests/faults

# Half an hour of pods and nodes that come and go; fails if memory or descriptors grow.
churn:
	@scripts/setup test
	@$(MAKE) all
	$(PYTHON) -m bench.churn

bench:
	@scripts/setup test
	@$(MAKE) all
	$(PYTHON) -m bench.packing
	$(PYTHON) -m bench.defragment
	$(PYTHON) -m bench.speed
	$(PYTHON) -m bench.tenants
	$(PYTHON) -m bench.trace
	$(PYTHON) -m bench.philly
	$(PYTHON) -m bench.ui
	$(PYTHON) -m bench.agent
	$(PYTHON) -m bench.limiter
	$(PYTHON) -m bench.scale # last, since a slow machine misses its targets

# On a machine with real GPUs.
gpu-check:
	@scripts/setup test
	@$(MAKE) all
	$(PYTHON) -m pytest tests/hardware

sanitize:
	@cmake -S . -B build/sanitize --log-level=WARNING \
		-DBERTH_SANITIZE=ON -DBERTH_WERROR=ON -DBERTH_TESTS=ON
	@cmake --build build/sanitize --parallel $(JOBS)

clean:
	rm -rf build
