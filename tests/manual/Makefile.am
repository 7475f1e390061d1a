MANUAL_TESTS = tests/manual/test_reference.py tests/manual/test_shown.py
TESTS += $(MANUAL_TESTS)
EXTRA_DIST += $(MANUAL_TESTS) tests/manual/interface.py
