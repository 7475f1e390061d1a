#include "tests/fault/exhaust-doorbells.h"

#include "client/task/state.h"

int doorbell_of(const tp_pool *pool)
{
    return pool->rings_supervisor;
}

int mailbox_of(const tp_pool *pool)
{
    return pool->hears_mail;
}
