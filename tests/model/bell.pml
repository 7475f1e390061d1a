/* A futex that counts its rings (proto/lane/bell.h). A sleeper only asks whether the count has
 * moved since it read it, so each has a bit for that in place of the count. No sleep ends for no
 * reason, since that could only hide a lost wake-up. */
typedef Bell {
    byte moved = 255;
    byte sleeping
};

#define EVERYBODY 255

#define READ_BELL(bell, me) bell.moved = bell.moved & ~BIT(me)

/* The last look, and then the system call. */
inline sleep_unless(is_ready, bell, me)
{
    if
    :: d_step { is_ready; bell.moved = bell.moved | BIT(me) }
    :: !(is_ready) ->
       d_step {
           FENCE(me);
           bell.sleeping = bell.sleeping | (BIT(me) & ~bell.moved);
           bell.moved = bell.moved | BIT(me)
       };
       !(bell.sleeping & BIT(me))
    fi
}

/* Two steps, so that a ringer can die between them. */
inline bell_ring(bell, ringer, whom)
{
    atomic { FENCE(ringer); bell.moved = EVERYBODY };
    bell.sleeping = bell.sleeping & ~(whom)
}
