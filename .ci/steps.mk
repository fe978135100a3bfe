# The steps of `./dev test`, and of the tasks that it can run too. The release build's tests have the machine to
# themselves, as even an idle-priority compiler delays the threads that they time. Most else runs side by side.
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

# What only computes takes the time that the other tests leave.
windows-build: release            ; $(spare) build_windows_tests
arm64-build: release              ; $(spare) build_arm64 -O0
fuzz-build: release               ; $(spare) build_fuzzers
tidy: windows-build               ; $(spare) check_with_tidy

# Each of these needs one core at most, so two run at a time.
service: asan                     ; @$(run) tests/service/run.sh build/release
fuzz: asan fuzz-build             ; $(step) test_fuzzers
arm64: fuzz arm64-build           ; $(step) test_arm64
windows: fuzz windows-build $(filter arm64,$(MAKECMDGOALS))
	$(step) test_windows
