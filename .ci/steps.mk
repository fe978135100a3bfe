# The steps of `./dev test`, and of the tasks that it can run too. The tests that record on this machine have it to
# themselves, as even an idle-priority compiler delays the threads that they time. All else runs side by side.
# Each step's output is printed when it ends. make fails if any step does.

# The builds within the steps are no part of this one.
run = env -u MAKEFLAGS -u MFLAGS -u MAKELEVEL bash -c 'TIMEFORMAT="Step $@ took %0R s, and %0U + %0S s of CPU time."; time "$$@"' -
step = @$(run) ./dev step
spare = @$(run) chrt --idle 0 ./dev step

.PHONY: test lint windows arm64 sources tidy release asan service fuzz $(addsuffix -build,release asan fuzz windows arm64)
test: service fuzz
lint: sources tidy

sources:                          ; $(step) check_sources
release-build:                    ; $(step) build_release
asan-build:                       ; $(step) build_asan
release: release-build asan-build ; $(step) test_build release
asan: release                     ; $(step) test_build asan

# A guest needs one core, and the compilers yield to it.
service: asan                     ; @$(run) tests/service/run.sh build/release
windows-build: asan               ; $(spare) build_windows_tests
arm64-build: asan                 ; $(spare) build_arm64 -O0
fuzz-build: asan                  ; $(spare) build_fuzzers
fuzz: fuzz-build                  ; $(step) test_fuzzers
arm64: arm64-build                ; $(step) test_arm64
tidy: windows-build               ; $(spare) check_with_tidy

windows: windows-build $(filter-out windows,$(MAKECMDGOALS))
	$(step) test_windows
