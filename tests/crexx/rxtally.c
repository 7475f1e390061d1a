/* Somebody else's plugin, with state of its own: tally() counts its calls. */
#define BUILD_DLL
#include <crexxpa.h>

static void tally(rxinteger count, void **arguments, void *result, void *signal)
{
    static rxinteger calls;

    (void)count;
    (void)arguments;
    SETINT(result, ++calls);
    SETINT(signal, SIGNAL_NONE);
    SETSTRING(signal, "");
}

void _initfuncs(rxpa_initctxptr vm); /* NOLINT(bugprone-reserved-identifier) */
void _initfuncs(rxpa_initctxptr vm)
{
    *_rxpa_context = *vm;
    ADDPROC(tally, "tallying.tally", "b", ".int", "");
}
