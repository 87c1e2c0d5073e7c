# A Gaussian process from points to predictions, for three lengths, with no matrix file.
# `python3 make_data.py` writes an input to try it on.
#   log marginal likelihood  -(quadratic_form + logdet + n ln 2π) / 2, of fit_LENGTH.h5
#   means                    c, of means_LENGTH.h5
#   variances                2 - quadratic_form, of variances_LENGTH.h5: 2 is the kernel's scale
jobs:
  - for: &lengths {length: [0.1, 0.3, 1.0]}
    solve:
      a: &prior {kernel: matern32, points: data/survey.h5:/places, length: "{length}", scale: 2}
      shift: data/survey.h5:/noise  # each observation's variance
      b: data/survey.h5:/values
      want: [quadratic_form, logdet, factors]
      output: results/fit_{length}.h5

  - for: *lengths
    multiply:
      a: {<<: *prior, points: data/survey.h5:/targets, to: data/survey.h5:/places}
      b: results/fit_{length}.h5:/x
      output: results/means_{length}.h5

  - for: *lengths
    solve:
      factors: results/fit_{length}.h5  # they keep their shift
      a: *prior
      b: {<<: *prior, to: data/survey.h5:/targets}
      want: [quadratic_form]
      omit: [x]
      output: results/variances_{length}.h5
