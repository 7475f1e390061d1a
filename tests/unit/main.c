/* CK_RUN_CASE=json tests/unit/unit runs one group. */
#include "tests/unit/unit.h"

void unit_fail(const char *file, int line, const char *condition, const char *detail)
{
    ck_abort_msg("%s:%d: %s (%.500s)", file, line, condition, detail);
    abort();
}

int main(void)
{
    static const struct {
        const char *name;
        void (*add)(TCase *tests);
    } groups[] = {
        {"access", add_access_tests},
        {"builder", add_builder_tests},
        {"codec", add_codec_tests},
        {"config", add_config_tests},
        {"cpus", add_cpu_tests},
        {"decimal", add_decimal_tests},
        {"json", add_json_tests},
        {"layout", add_layout_tests},
        {"layouts", add_layout_property_tests},
        {"limits", add_limit_tests},
        {"properties", add_property_tests},
        {"utf8", add_utf8_tests},
        {"vectors", add_vector_tests},
    };
    Suite *suite = suite_create("unit");

    for (size_t i = 0; i < ARRAY_SIZE(groups); i++) {
        TCase *tests = tcase_create(groups[i].name);
        tcase_set_timeout(tests, 120);
        groups[i].add(tests);
        suite_add_tcase(suite, tests);
    }

    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failures = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failures > 0;
}
