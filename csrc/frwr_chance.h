/*
 * Internal: the default selector. `fastrwr/kernels/selector_layout.py` describes the layout.
 * The header's FEATURES stands where a mixture's does.
 */
#ifndef FRWR_CHANCE_H
#define FRWR_CHANCE_H

#include "frwr_selector.h"
#include "frwr_tiles.h"

enum { ACTIONS = 0, TERMS = 2, MEMORY, RANDOM, HEADER = 24 };
enum { MAX_CROSSED = 6, MAX_SQUARED = 12 };
enum { BEST = FRWR_CHANCE + 1 }; /* The score of a choice that does not explore. */

#define TERM_COUNT(d) (2 + (d) + ((d) <= MAX_SQUARED ? (d) : 0) + ((d) <= MAX_CROSSED ? (d) * ((d) - 1) / 2 : 0))

/* Each action's chance, or the log of its weight up to a constant. Writes up to a multiple of WIDTH. */
void frwr_chance_score(const frwr_real *model, const frwr_real *x, frwr_real min_success, int what,
                       frwr_real *scores);

/* Factorise the evidence plus the prior, for the WIDTH actions from k on. */
void frwr_chance_refit(frwr_real *model, int k);

/* Learn the reward of one action or, where `action` is negative, of all. `rewards` has one an action. */
void frwr_chance_learn(frwr_real *model, const frwr_real *x, int action, const frwr_real *rewards);

#endif
