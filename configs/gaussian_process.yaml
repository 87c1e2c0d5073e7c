# Fits a Gaussian process. `python3 make_data.py` writes an input to try it on.
#   weights                  x
#   log marginal likelihood  -(quadratic_form + logdet + n ln 2π) / 2
#   leave-one-out residuals  x / inverse_diagonal
jobs:
  - solve:
      a: data/kernel.h5:/K
      b: data/y.npy
      triangle: lower
      shift: 0.01  # the noise's variance
      method: cholesky
      want: [inverse_diagonal, quadratic_form]
      output: results/fit.h5
