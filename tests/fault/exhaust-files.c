/* Preloaded, it tells a daemon that it may open a million files. A guest's share of those is then
 * not what stops it first. */
#include <sys/resource.h>
#include <unistd.h>

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
int getrlimit(__rlimit_resource_t resource, struct rlimit *limit)
{
    int outcome = prlimit(0, resource, NULL, limit);

    if (resource == RLIMIT_NOFILE)
        limit->rlim_max = 1 << 20;
    return outcome;
}

int setrlimit(__rlimit_resource_t resource, const struct rlimit *limit)
{
    return resource == RLIMIT_NOFILE ? 0 : prlimit(0, resource, limit, NULL);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
