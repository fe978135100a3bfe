# What `./dev lint`, `test`, `test windows` and `test arm64` do, in an order that leaves no core idle. Tests wait for much
# of their time, so the work that only computes runs beside them, at a priority that yields to any other process.
# Each step's output is printed when it ends. make fails if any step does.

# The builds within the steps are no part of this one.
run = env -u MAKEFLAGS -u MFLAGS -u MAKELEVEL bash -c 'TIMEFORMAT="Step $@ took %0R s, and %0U + %0S s of CPU time."; time "$$@"' -
step = @$(run) ./dev step
spare = @$(run) chrt --idle 0 ./dev step

.PHONY: all sources tidy service wine arm64 fuzz release asan $(addsuffix -build,release asan windows arm64 fuzz)
all: sources tidy service wine fuzz

# One after another, so that each is ready when the tests come to it.
asan-build:                  ; $(spare) build_asan
windows-build: asan-build    ; $(spare) build_windows_tests
arm64-build:   windows-build ; $(spare) build_arm64 -O0
fuzz-build:    arm64-build   ; $(spare) build_fuzzers
tidy:          fuzz-build    ; $(spare) check_with_tidy

sources:                     ; $(step) check_sources
release-build:               ; $(step) build_release
release:       release-build ; $(step) test_build release
asan:     release asan-build ; $(step) test_build asan

# Each of these needs one core at most, so two run at a time.
service:  asan               ; @$(run) tests/service/run.sh build/release
wine:     asan windows-build ; $(step) test_windows
arm64:    wine arm64-build   ; $(step) test_arm64
fuzz:     arm64 fuzz-build   ; $(step) test_fuzzers
