TESTS += tests/model/test_models.py
EXTRA_DIST += \
	tests/model/alarm.pml \
	tests/model/bell.pml \
	tests/model/hall.pml \
	tests/model/lane-submitter.pml \
	tests/model/lane-worker.pml \
	tests/model/lane.pml \
	tests/model/memory.pml \
	tests/model/model.pml \
	tests/model/objects.pml \
	tests/model/relay.pml \
	tests/model/test_models.py \
	tests/model/wake.pml
dist_docs_DATA += docs/ordering.md
