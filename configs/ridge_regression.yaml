# Weighted ridge regression, from a table of measurements to predictions.
# `python3 make_data.py` writes an input to try it on.
#   coefficients     x
#   their errors     the roots of covariance's diagonal
#   chi-squared      residual_norm²
jobs:
  - name: usable
    sort:
      input: data/measurements.h5:/measured
      compute: {weight: 1 / error**2}
      where: not isnan(response)
      by: []
      output: results/usable.h5

  - for: {ridge: [0, 1, 100]}
    name: "fit_{ridge}"
    solve:
      a: results/usable.h5:/features
      b: results/usable.h5:/response
      weights: results/usable.h5:/weight
      ridge: "{ridge}"
      want: [covariance]
      output: "results/fit_{ridge}.h5"

  - name: predicted
    multiply:
      a: data/measurements.h5:/new_features
      b: results/fit_1.h5:/x
      output: results/predicted.h5
