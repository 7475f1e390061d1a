/* Memory in which stores are late. Each thread's stores wait in its own buffer, where only it sees
 * them. A release reaches memory after all earlier stores, as every store does on x86. A relaxed
 * one may overtake those to other words, as on arm64. A fence, a swap or a system call waits until
 * the buffer is empty. Loads happen in order, unless a model itself moves one.
 *
 * The model defines N_WORDS and N_THREADS, and runs `drain`. */
#define DEPTH 3

typedef Buffer {
    byte count;
    byte word[DEPTH];
    byte value[DEPTH];
    bit is_release[DEPTH]
};

byte memory[N_WORDS];
Buffer buffer[N_THREADS];
hidden byte at;

#define HOLDS(me, i, w) (buffer[me].count > i && buffer[me].word[i] == (w))
#define LOAD(me, w)                              \
    (HOLDS(me, 2, w) -> buffer[me].value[2] :    \
     (HOLDS(me, 1, w) -> buffer[me].value[1] :   \
      (HOLDS(me, 0, w) -> buffer[me].value[0] : memory[w])))

inline store(me, w, v, release)
{
    d_step {
        buffer[me].count < DEPTH;
        buffer[me].value[buffer[me].count] = v;
        buffer[me].word[buffer[me].count] = w;
        buffer[me].is_release[buffer[me].count] = release;
        buffer[me].count++
    }
}

#define STORE_RELAXED(me, w, v) store(me, w, v, 0)
#define STORE_RELEASE(me, w, v) store(me, w, v, 1)
#define FENCE(me) (buffer[me].count == 0)

/* A release and a fence, unless that is taken out. Together they are one step, which spares
 * states. */
inline store_and_fence(me, w, v, protection)
{
    if
    :: d_step { HAS(protection) && FENCE(me); memory[w] = v }
    :: atomic { !HAS(protection) && buffer[me].count < DEPTH -> STORE_RELEASE(me, w, v) }
    fi
}

inline write_back(me, i)
{
    memory[buffer[me].word[i]] = buffer[me].value[i];
    buffer[me].count--;
    for (at : i .. DEPTH - 2) {
        buffer[me].word[at] = buffer[me].word[at + 1];
        buffer[me].value[at] = buffer[me].value[at + 1];
        buffer[me].is_release[at] = buffer[me].is_release[at + 1]
    };
    buffer[me].word[DEPTH - 1] = 0;
    buffer[me].value[DEPTH - 1] = 0;
    buffer[me].is_release[DEPTH - 1] = 0
}

#define MAY_OVERTAKE(me, i)                                                              \
    (buffer[me].count > i && !buffer[me].is_release[i] &&                                \
     !HOLDS(me, 0, buffer[me].word[i]) && (i == 1 || !HOLDS(me, 1, buffer[me].word[i])))

proctype drain(byte me)
{
    do
    :: d_step { buffer[me].count > 0; write_back(me, 0) }
    :: d_step { MAY_OVERTAKE(me, 1); write_back(me, 1) }
    :: d_step { MAY_OVERTAKE(me, 2); write_back(me, 2) }
    od
}
