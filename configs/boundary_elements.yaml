# Factors a boundary-element matrix once, and solves for more incident waves from the saved factors,
# now or on another day and other ranks. `python3 make_data.py` writes an input to try it on.
jobs:
  - solve:
      a: data/sphere.h5:/Z
      b: data/sphere.h5:/first
      want: [factors]
      output: results/factored.h5

  - solve:
      factors: results/factored.h5
      a: data/sphere.h5:/Z  # only to check the solution against
      b: data/sphere.h5:/sweep
      output: results/sweep.h5
