/* What every model shares.
 *
 * $WITHOUT is the number of the protection to take out, or 0. $SHAPE is a number whose meaning is
 * the model's own. Both are read when the search begins, so one compilation serves every search. */
byte without;
short shape;

#define READ_SWITCHES \
    c_code { now.without = atoi(getenv("WITHOUT")); now.shape = atoi(getenv("SHAPE")); }

#define DIGIT(place) (shape / place % 10)
#define HAS(protection) (without != protection)
#define ALWAYS 255 /* a protection that has no switch */

/* The name is a bit that is never set, and shows in the report. */
#define PROMISE(condition, name) assert((condition) || name)

/* Spin's `timeout` holds when nothing else can move, so nothing more will ever happen. */
#define IN_THE_END(condition, name) timeout -> PROMISE(condition, name)

#define BIT(number) (1 << (number))
