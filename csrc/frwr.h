/*
 * fastrwr: choosing actions and learning from every trial, on a host or a microcontroller.
 *
 * Include this header; it brings in the others, each of which is the manual of its part.
 *
 * The library is C99 and can be called from C++. It uses no heap, no I/O, no global state and no
 * recursion, and links only libm. A model is one flat array of frwr_real that the caller owns;
 * `fastrwr.export_c` writes one. Calls that take a `const` model may run side by side. A call that
 * changes a model needs it to itself.
 */
#ifndef FRWR_H
#define FRWR_H

#include "frwr_base.h"
#include "frwr_batch.h"
#include "frwr_donut.h"
#include "frwr_dump.h"
#include "frwr_mixture.h"
#include "frwr_selector.h"

#endif
