# One Newton step in each cell of a grid: many small systems, each with its own status in `info`.
# `python3 make_data.py` writes an input to try it on.
jobs:
  - solve:
      a: data/cells.h5:/jacobians
      b: data/cells.h5:/residuals
      output: results/steps.h5
