/* What a process that has run wild does to the shared memory that it has mapped. */
#pragma once

enum ink {
    ZEROS,
    ONES,
    NOISE,
    SMALL_NUMBERS,
    SPARSE_NOISE,
    INKS,
};

/* With the ink that the board's `manner` names. These add to the board's `ready`. The first
 * spares most pages that were never touched: they hold nothing, and there are very many. */
void overwrite(char *start, const char *end);
void overwrite_every_page(char *start, const char *end);

/* Those of the product that can be written. The board and the runners share memory too. */
void for_each_shared_mapping(void (*damage)(char *start, const char *end));

/* Those of them that are named "taskpool-" and then `part`. */
void for_each_mapping_of(const char *part, void (*damage)(char *start, const char *end));
