/*
 * Settings that the library and all code that includes it must share. Define them on the compiler's
 * command line, or through CMake. `fastrwr.export_c` sets the precision in its copy of this file.
 *
 * FRWR_FLOAT32        Work in single precision. Otherwise, in double.
 * FRWR_MAX_FEATURES   The most features of any model, 64 at most. Lower it to save stack.
 * FRWR_MAX_ACTIONS    The most actions of any selector, 256 at most. Lower it to save stack.
 * FRWR_SCALAR         Use no vector instructions.
 */
