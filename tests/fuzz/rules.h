/* A second reader of documents, which follows docs/values.md and shares no code with the first. */
#pragma once

#include "tests/fuzz/fuzz.h"

bool obeys_the_rules(struct bytes document);
bool is_utf8(struct bytes text);
