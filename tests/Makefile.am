# The tests are not in a conditional, which would leave them out of a release.
if !HAVE_CHECK
NO_CHECK := $(if $(filter check,$(MAKECMDGOALS)),$(error The tests need Check 0.15 or later))
endif

include tests/unit/Makefile.am
include tests/system/Makefile.am
include tests/cli/Makefile.am
include tests/cli/socket.am
include tests/cli/admin.am
include tests/system/limits.am
include tests/system/named.am
include tests/system/mishaps.am
include tests/model/Makefile.am
include tests/fault/chaos.am
include tests/fault/steps/Makefile.am
include tests/fault/exhaust.am
include tests/system/pull.am
include tests/remote/Makefile.am
include tests/crexx/Makefile.am
include tests/bench/Makefile.am
include tests/fuzz/Makefile.am
include tests/sanitizer/Makefile.am
