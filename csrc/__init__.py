"""The C sources, shipped so that `export_c` can copy them."""
