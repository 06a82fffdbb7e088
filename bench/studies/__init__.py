"""Success rates and other figures that are not timings. Run one as `python -m bench.studies.NAME`."""
