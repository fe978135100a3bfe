# The steps of `./dev test`, and of the tasks that it can run too, in an order that leaves no core idle. Tests wait for much
# of their time, so the work that only computes runs beside them, at a priority that yields to any other process.
# Each step's output is printed when it ends. make fails if any step does.

# The builds within the steps are no part of this one.
run = env -u MAKEFLAGS -u MFLAGS -u MAKELEVEL bash -c 'TIMEFORMAT="Step $@ took %0R s, and %0U + %0S s of CPU time."; time "$$@"' -
step = @$(run) ./dev step
spare = @$(run) chrt --idle 0 ./dev step

.PHONY: test lint windows arm64 sources tidy release asan service fuzz $(addsuffix -build,release asan fuzz windows arm64)
test: service fuzz
lint: sources tidy

# One after another, so that each is ready when the tests come to it.
asan-build:                  ; $(spare) build_asan
fuzz-build:    asan-build    ; $(spare) build_fuzzers
windows-build: fuzz-build    ; $(spare) build_windows_tests
arm64-build:   windows-build ; $(spare) build_arm64 -O0
tidy:          arm64-build   ; $(spare) check_with_tidy

sources:                     ; $(step) check_sources
release-build:               ; $(step) build_release
release:       release-build ; $(step) test_build release
asan:     release asan-build ; $(step) test_build asan

# Each of these needs one core at most, so two run at a time.
service:  asan               ; @$(run) tests/service/run.sh build/release
fuzz:     asan fuzz-build    ; $(step) test_fuzzers
windows:  fuzz windows-build ; $(step) test_windows
arm64:    windows arm64-build; $(step) test_arm64
