if HAVE_CHECK
include tests/unit/Makefile.am
include tests/system/Makefile.am
include tests/cli/Makefile.am
include tests/cli/socket.am
include tests/cli/admin.am
include tests/system/limits.am
include tests/system/named.am
include tests/fault/exhaust.am
else
check-local:
	@echo 'The tests need Check 0.15 or later.' >&2; exit 1
endif
include tests/bench/Makefile.am
include tests/fuzz/Makefile.am
