# The steps of `./dev test`, and of the tasks that it can run too. Work that only computes runs side by side. The tests
# that record on this machine have it to themselves, as a compiler beside them delays the threads that they time.
# Each step's output is printed when it ends. make fails if any step does.

# The builds within the steps are no part of this one.
run = env -u MAKEFLAGS -u MFLAGS -u MAKELEVEL bash -c 'TIMEFORMAT="Step $@ took %0R s, and %0U + %0S s of CPU time."; time "$$@"' -
step = @$(run) ./dev step
if_asked = $(if $(filter $1,$(MAKECMDGOALS)),$2)

.PHONY: test lint windows arm64 sources tidy release asan service fuzz $(addsuffix -build,release asan fuzz windows arm64)
test: service
lint: sources tidy

sources:                  ; $(step) check_sources
release-build:            ; $(step) build_release
asan-build:               ; $(step) build_asan
fuzz-build:               ; $(step) build_fuzzers
windows-build:            ; $(step) build_windows_tests
arm64-build:              ; $(step) build_arm64 -O0
fuzz: fuzz-build          ; $(step) test_fuzzers

release: release-build asan-build fuzz $(call if_asked,lint windows,windows-build) $(call if_asked,arm64,arm64-build)
	$(step) test_build release
asan: release             ; $(step) test_build asan
windows: asan             ; $(step) test_windows

# A guest needs one core, and clang-tidy yields to it.
last = asan $(call if_asked,windows,windows)
service: $(last)          ; @$(run) tests/service/run.sh build/release
arm64: $(last)            ; $(step) test_arm64
tidy: $(last)             ; @$(run) chrt --idle 0 ./dev step check_with_tidy
