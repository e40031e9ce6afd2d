# The entry points; docs/testing.md describes them all. CMake and cargo do the work.
BUILD ?= build
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
FUZZ_SECONDS ?= 600
export AETHER_TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/aether

NVCC := $(AETHER_TOOLS)/cuda-12.0/bin/nvcc
# For compute_50, unless the name of the module ends in _60.
PTX = $(NVCC) -ptx -arch=compute_$$(case $$module in *_60) echo 60 ;; *) echo 50 ;; esac) -std=c++17 --fmad=false -Werror all-warnings
MODULES := $(basename $(notdir $(wildcard kernels/*.cu)))
CONFIGURE := cmake -S . -DAETHER_TOOLS=$(AETHER_TOOLS) $(CMAKE_FLAGS) --log-level=NOTICE --no-warn-unused-cli -DCMAKE_RULE_MESSAGES=OFF
CTEST := ctest --output-on-failure --no-tests=error -j $(JOBS) --test-dir
MAKEFLAGS += --no-print-directory

.PHONY: run library install test test-rust configure build lint format docs header kernels check-kernels test-headers test-package \
        test-valgrind sanitized test-sanitizers test-rust-sanitized fuzz test-large test-arm test-mpich test-torch-jax test-hawk gpu-bundle bench clean
.NOTPARALLEL:

library:
	@.ci/install build
	@$(CONFIGURE) -B $(BUILD) -DBUILD_TESTING=OFF
	@cmake --build $(BUILD)

run: library
	@$(CC) -O2 -Iinclude examples_c/particles.c -o $(BUILD)/particles -L$(BUILD)/lib -laether -Wl,-rpath,'$$ORIGIN/lib'
	@$(BUILD)/particles

install: library
	cmake --install $(BUILD) --prefix $(PREFIX)

configure:
	@.ci/install build test
	$(CONFIGURE) -B $(BUILD) -DBUILD_TESTING=ON

build: configure
	cmake --build $(BUILD) -j $(JOBS)

# The samples in the Rust docs need the crate a second time, which is quickest unoptimised.
test-rust:
	cargo test --locked --all-features --lib
	cargo test --locked --features ndarray --doc --profile dev
	cargo test --locked --features ndarray --test group --test headers --profile dev

test: build test-rust
	$(CTEST) $(BUILD) -LE slow

lint:
	@.ci/install build test lint
	$(CONFIGURE) -B $(BUILD)/lint -DBUILD_TESTING=ON
	.ci/lint $(BUILD)/lint

format:
	@.ci/install lint
	.ci/lint --fix

docs:
	@.ci/install docs
	@mkdir -p $(BUILD)/reference
	AETHER_REFERENCE=$(BUILD)/reference doxygen docs/Doxyfile
	@echo "Open $(BUILD)/reference/index.html"

header:
	AETHER_WRITE_HEADER=1 cargo test --locked --test headers --profile dev

kernels:
	@.ci/install cuda
	for module in $(MODULES); do $(PTX) kernels/$$module.cu -o kernels/ptx/$$module.ptx || exit; done

# No multiply may be fused with an add, and no kernel may spill its argument or its values to local memory.
check-kernels:
	@.ci/install cuda
	@mkdir -p $(BUILD)
	for module in $(MODULES); do \
	  $(PTX) kernels/$$module.cu -o $(BUILD)/module.ptx && cmp kernels/ptx/$$module.ptx $(BUILD)/module.ptx && \
	  $(dir $(NVCC))ptxas -arch=sm_90 --warning-as-error $(BUILD)/module.ptx -o $(BUILD)/module.cubin || exit; \
	done
	! grep -E -m 1 'fma\.|\.local' kernels/ptx/*.ptx

test-headers:
	@.ci/install lint cuda peers mpi hdf5
	ctest/check_headers.sh

test-package: build
	@.ci/install package
	$(CTEST) $(BUILD) -L slow

test-valgrind: build
	@.ci/install sanitizers
	for example in chunks views dlpack molecules partitions 'particles 200000' simulation; do \
	  AETHER_CACHE=0 valgrind -q --error-exitcode=1 --leak-check=full --show-leak-kinds=definite,indirect \
	    --errors-for-leak-kinds=definite,indirect $(BUILD)/bin/$$example >/dev/null || exit; \
	done

sanitized:
	@.ci/install build test sanitizers
	CC=clang-16 CXX=clang++-16 $(CONFIGURE) -B $(BUILD)/sanitized -DBUILD_TESTING=ON -DAETHER_SANITIZE=ON
	RUSTC_BOOTSTRAP=1 cmake --build $(BUILD)/sanitized -j $(JOBS)

test-sanitizers: sanitized
	AETHER_CACHE=0 ASAN_OPTIONS=allocator_may_return_null=1 $(CTEST) $(BUILD)/sanitized

# The engine's property tests under AddressSanitizer. With this feature, they share test-rust's builds of the dependencies.
test-rust-sanitized:
	RUSTC_WORKSPACE_WRAPPER=$(CURDIR)/ctest/asan_rustc.sh AETHER_CACHE=0 AETHER_TEST_CASES=1000 \
	  cargo test --locked --lib --features ndarray -- engine::tests --skip edges

fuzz: sanitized
	for target in dlpack array_interface view calls batch; do \
	  AETHER_CACHE=0 ASAN_OPTIONS=allocator_may_return_null=1 $(BUILD)/sanitized/bin/fuzz_$$target \
	    -max_total_time=$(FUZZ_SECONDS) -artifact_prefix=$(BUILD)/ || exit; \
	done

test-large: configure
	cmake --build $(BUILD) -j $(JOBS) --target test_large

test-arm:
	@.ci/install build arm
	ctest/arm.sh $(abspath $(BUILD))/arm

test-mpich:
	@.ci/install build test mpich
	MPICH_CC=gcc $(CONFIGURE) -B $(BUILD)/mpich -DBUILD_TESTING=ON -DMPI_HOME=$(AETHER_TOOLS)/mpich \
	  -DAETHER_CARGO_TARGET_DIR=$(abspath $(BUILD))/cargo
	cmake --build $(BUILD)/mpich -j $(JOBS) --target mpi_test mpi_particles mpi_partition simulator
	$(CTEST) $(BUILD)/mpich -R 'mpi_test|example_mpi' -E tcp

test-torch-jax: library
	@.ci/install test peers torch jax
	ctest/peers/torch_and_jax.sh $(abspath $(BUILD))

test-hawk:
	@.ci/install hawk
	ctest/peers/hawk.sh $(HAWK_TESTS)

gpu-bundle:
	@.ci/install build test cuda
	$(CONFIGURE) -B $(BUILD) -DBUILD_TESTING=ON
	cmake --build $(BUILD) -j $(JOBS) --target gpu_bundle

bench:
	@.ci/install build test bench torch lammps mpi hdf5
	$(CONFIGURE) -B $(BUILD) -DBUILD_TESTING=ON
	cmake --build $(BUILD) -j $(JOBS) --target benchmarks
	benches/run.sh $(abspath $(BUILD))

clean:
	rm -rf $(BUILD) target
