#include "frwr_selector.h"

#include "frwr_chance.h"

enum { WEIGHTS = (FRWR_MAX_ACTIONS + LANES - 1) / LANES * LANES };

/* Whether the header describes a selector that fits this build's limits, and so its stack. */
static int is_selector(const frwr_real *model) {
    if (!(model && model[ACTIONS] >= 1 && model[ACTIONS] <= FRWR_MAX_ACTIONS && model[FEATURES] >= 1 &&
          model[FEATURES] <= FRWR_MAX_FEATURES))
        return 0;
    if (model[TERMS] != 0) return model[TERMS] == (frwr_real)TERM_COUNT((int)model[FEATURES]);
    const frwr_real *mixture = model + HEADER;
    return mixture[COMPONENTS] == model[ACTIONS] && mixture[FEATURES] == model[FEATURES] &&
           mixture[INPUTS] == model[FEATURES];
}

static int check_context(const frwr_real *model, const frwr_real *x, size_t x_size) {
    if (!is_selector(model) || x_size != size_of(model[FEATURES])) return FRWR_BAD_SIZE;
    return is_sample(x, (int)x_size) ? FRWR_OK : FRWR_BAD_VALUE;
}

KERNEL static void score_published(const frwr_real *mixture, const frwr_real *x, frwr_real *scores) {
    int features = (int)mixture[FEATURES];
    lanes z[FRWR_MAX_FEATURES];
    for (int k = 0; k < (int)mixture[COMPONENTS]; k += WIDTH)
        store(scores + k, score(mixture + component_at(features, k), x, features, z));
}

/* Leaves shares or chances in `weights`. Returns the heaviest action, K if none is left, or a status. */
KERNEL static int weigh(const frwr_real *model, const frwr_real *x, size_t x_size, const frwr_real *allowed,
                        size_t allowed_size, frwr_real min_success, int what, frwr_real *weights) {
    int status = check_context(model, x, x_size);
    if (status != FRWR_OK) return status;
    int actions = (int)model[ACTIONS], published = model[TERMS] == 0, heaviest = actions;
    if (allowed_size != 0 && allowed_size != (size_t)actions) return FRWR_BAD_SIZE;
    if (!(min_success >= 0 && min_success <= 1) || (published && (min_success > 0 || what == FRWR_CHANCE)))
        return FRWR_BAD_VALUE;
    if (published)
        score_published(model + HEADER, x, weights);
    else
        frwr_chance_score(model, x, min_success, what, weights);
    frwr_real peak = LOWEST_SCORE, mass = 0;
    int open = 0;
    for (int k = 0; k < actions; k++) {
        if (allowed_size != 0 && allowed[k] == 0)
            weights[k] = NO_SCORE;
        else
            open = 1;
        if (weights[k] > peak) peak = weights[heaviest = k];
    }
    if (published && open && heaviest == actions) return FRWR_TOO_FAR;
    if (what >= FRWR_CHANCE) return heaviest;
    for (int k = 0; k < actions; k += WIDTH) store(weights + k, lanes_exp(load(weights + k) - peak));
    for (int k = 0; k < actions; k++) mass += weights[k];
    for (int k = 0; k < actions && mass > 0; k += WIDTH) store(weights + k, load(weights + k) / mass);
    return heaviest;
}

int frwr_selector_prepare(frwr_real *model) {
    if (!is_selector(model)) return FRWR_BAD_SIZE;
    if (model[TERMS] == 0)
        frwr_refresh(model + HEADER);
    else
        for (int k = 0; k < (int)model[ACTIONS]; k += WIDTH) frwr_chance_refit(model, k);
    return FRWR_OK;
}

int frwr_selector_choose(frwr_real *model, const frwr_real *x, size_t x_size, const frwr_real *allowed,
                         size_t allowed_size, frwr_real min_success, int explore) {
    frwr_real weights[WEIGHTS];
    int what = explore ? (int)FRWR_CHOICE : (int)BEST;
    int heaviest = weigh(model, x, x_size, allowed, allowed_size, min_success, what, weights);
    if (explore && heaviest >= 0 && heaviest < (int)model[ACTIONS]) {
        frwr_real rest = frwr_uniform(model + RANDOM);
        for (int k = 0; k < (int)model[ACTIONS]; k++)
            if ((rest -= weights[k]) < 0) return k;
    }
    return heaviest;
}

int frwr_selector_assess(const frwr_real *model, const frwr_real *x, size_t x_size, const frwr_real *allowed,
                         size_t allowed_size, frwr_real min_success, int what, frwr_real *out,
                         size_t out_size) {
    frwr_real weights[WEIGHTS];
    if (what < FRWR_RESPONSIBILITY || what > FRWR_CHANCE) return FRWR_BAD_VALUE;
    int heaviest = weigh(model, x, x_size, allowed, allowed_size, min_success, what, weights);
    if (heaviest < 0) return heaviest;
    if (out_size != size_of(model[ACTIONS])) return FRWR_BAD_SIZE;
    for (size_t k = 0; k < out_size; k++) out[k] = larger(weights[k], 0);
    return FRWR_OK;
}

static int learn(frwr_real *model, const frwr_real *x, int action, const frwr_real *rewards) {
    if (!all_within(rewards, (int)model[ACTIONS], 0, 1)) return FRWR_BAD_VALUE;
    if (model[TERMS] == 0) return frwr_learn(model + HEADER, x, rewards, 1, model[MEMORY]);
    frwr_chance_learn(model, x, action, rewards);
    return FRWR_OK;
}

int frwr_selector_update(frwr_real *model, const frwr_real *x, size_t x_size, int action, frwr_real reward) {
    frwr_real rewards[FRWR_MAX_ACTIONS];
    int status = check_context(model, x, x_size), k = 0;
    if (status != FRWR_OK) return status;
    if (action < 0 || action >= (int)model[ACTIONS]) return FRWR_BAD_SIZE;
    /* Algorithm 2 gives every other action 1 - r. The default reads only what was tried. */
    do rewards[k] = k == action ? reward : 1 - reward;
    while (++k < (int)model[ACTIONS]);
    return learn(model, x, action, rewards);
}

int frwr_selector_update_all(frwr_real *model, const frwr_real *x, size_t x_size, const frwr_real *rewards,
                             size_t rewards_size) {
    int status = check_context(model, x, x_size);
    if (status != FRWR_OK) return status;
    return rewards_size == size_of(model[ACTIONS]) ? learn(model, x, -1, rewards) : FRWR_BAD_SIZE;
}
